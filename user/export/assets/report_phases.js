// The timeline's lane that shows which part of the program ran.
/* global Lanes, byId, duration, element, fittedLabel, percent, sumOf, swatch */
/* exported PhaseLane */
"use strict";

const PHASE_PIXELS = 22;
const MIN_PHASE_NAME_PIXELS = 40;
const PHASE_KEY_PIXELS = 320;

class PhaseLane {
  constructor(phases, axis, shares) {
    const whole = sumOf(phases.list.map(({ ns }) => ns));
    const title = phases.process ? `phase of ${phases.process}` : "phase";

    this.list = phases.list;
    this.lanes = new Lanes({ axis, threads: [title] }, phases.list, shares);
    byId("phase-name").textContent = byId("phase-name").title = title;
    byId("phase-legend").append(...this.list.filter(({ ns }) => ns).map((phase) =>
      element("li", { title: `${phase.text}: ${duration(phase.ns)}` }, swatch(phase.colour),
        `${fittedLabel(phase, PHASE_KEY_PIXELS)} `, element("b", {}, percent(phase.ns, whole)))));
  }

  sharesIn(from, to) {
    const bins = this.lanes.binsOf(from, to);
    return this.list.map((phase, index) => this.lanes.share(0, bins, index));
  }

  describe(from, to) {
    return this.sharesIn(from, to).flatMap((share, index) => (share > 0
      ? [[swatch(this.list[index].colour), `${this.list[index].text} ${Math.round(100 * share)}%`]]
      : []));
  }

  // Over each long stretch that is mostly one phase's.
  names(view, width) {
    const columnNs = (view.to - view.from) / width;
    const mainAt = (x) => this.sharesIn(view.from + x * columnNs, view.from + (x + 1) * columnNs)
      .findIndex((share) => share > 0.5);
    const names = [];

    for (let start = 0, end = 0; start < width; start = end) {
      const main = mainAt(start);
      while (end < width && mainAt(end) === main) end++;
      if (main < 0 || end - start < MIN_PHASE_NAME_PIXELS) continue;
      names.push(element("span", { style: { left: `${start}px`, width: `${end - start}px` } },
        fittedLabel(this.list[main], end - start)));
    }
    return names;
  }

  draw(view, width, density) {
    const canvas = byId("phases").querySelector("canvas");

    canvas.style.height = `${PHASE_PIXELS}px`;
    canvas.width = width * density;
    canvas.height = PHASE_PIXELS * density;
    this.lanes.draw(canvas, view, PHASE_PIXELS * density, null);
    byId("phases").replaceChildren(canvas, ...this.names(view, width));
  }
}
