// The timeline's ruler, zoom and selection. A view and a range are {from, to}, in nanoseconds.
/* global NS_PER_SECOND, byId, clamp, decimalsFor, duration, element, swatch, tooltipOn */
/* exported Timeline */
"use strict";

const LANES_PIXELS = 384;
const MAX_LANE_PIXELS = 26;
const NAME_PIXELS = 15;
const RULER_MARK_PIXELS = 90;
const MIN_DRAG_PIXELS = 3;
const MIN_VIEW_BINS = 8;
const WHEEL_TO_DOUBLE = 200;

class Timeline {
  constructor(timeline, lanes, phases, rangeFields, address) {
    const { start, step, count } = timeline.axis;

    this.timeline = timeline;
    this.lanes = lanes;
    this.phases = phases;
    this.rangeFields = rangeFields;
    this.address = address;
    this.whole = { from: start, to: start + step * count };
    this.pickedState = null;
    this.surface = byId("lanes");
    this.lanePixels = clamp(Math.floor(LANES_PIXELS / lanes.count), 1, MAX_LANE_PIXELS);
    this.addNames();
    this.addLegend();
    this.addZooming();
    this.addSelecting();
    tooltipOn(this.surface, (event) => this.describe(event));
    tooltipOn(byId("phases"), (event) =>
      phases.describe(this.timeAt(event), this.timeAt(event) + this.columnNs));
    window.addEventListener("resize", () => this.draw());
    address.follow(["shown"], ({ shown }) => {
      const [from, length] = shown.split("-").map(Number);
      this.view = from >= 0 && length > 0 ? this.fitted(from, length) : this.whole;
      this.draw();
    });
    address.follow(["range"], () => {
      byId("range-clear").disabled = byId("zoom-range").disabled = !this.range;
      this.drawRange(this.range);
    });
  }

  // Thin lanes leave room for only some of the names.
  addNames() {
    const every = Math.ceil(NAME_PIXELS / this.lanePixels);
    const style = {
      height: `${every * this.lanePixels}px`,
      lineHeight: `${every === 1 ? this.lanePixels : NAME_PIXELS - 4}px`,
    };
    byId("thread-names").append(...this.timeline.threads
      .filter((name, lane) => lane % every === 0)
      .map((name) => element("div", { title: name, style }, element("bdi", {}, name))));
  }

  addLegend() {
    const buttons = this.lanes.presentStates().map((state) => element("button", {
      title: "Show only this state",
      onclick: (event) => {
        this.pickedState = this.pickedState === state ? null : state;
        for (const button of buttons) {
          button.setAttribute("aria-pressed", button === event.currentTarget && !!this.pickedState);
        }
        this.draw();
      },
    }, swatch(state.colour), state.name));
    byId("timeline-legend").append(...buttons);
  }

  addZooming() {
    const keys = {
      "+": () => this.zoomBy(2),
      "-": () => this.zoomBy(0.5),
      ArrowLeft: () => this.panBy(-0.2),
      ArrowRight: () => this.panBy(0.2),
      Escape: () => this.rangeFields.select(null),
    };

    byId("zoom-in").onclick = keys["+"];
    byId("zoom-out").onclick = keys["-"];
    byId("zoom-range").onclick = () => this.show(this.range.from, this.range.to - this.range.from);
    byId("zoom-all").onclick = () => this.show(this.whole.from, Infinity);
    this.surface.addEventListener("keydown", (event) => {
      if (keys[event.key] && !event.altKey) keys[event.key]();
    });
    this.surface.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
  }

  // A plain turn is left to scroll the page.
  turnWheel(event) {
    const { deltaX, deltaY } = event;

    if (event.ctrlKey || event.metaKey) {
      this.zoomBy(2 ** (-deltaY / WHEEL_TO_DOUBLE), this.timeAt(event));
    } else if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) {
      this.panBy((deltaX || deltaY) / this.surface.clientWidth);
    } else {
      return;
    }
    event.preventDefault();
  }

  addSelecting() {
    let press = null;
    const draggedRange = (event) => Math.abs(event.clientX - press.x) < MIN_DRAG_PIXELS
      ? null
      : this.rangeFields.snapped(press.time, this.timeAt(event));

    this.surface.onpointerdown = (event) => {
      if (event.button !== 0) return;
      press = { x: event.clientX, time: this.timeAt(event) };
      this.surface.setPointerCapture(event.pointerId);
    };
    this.surface.onpointermove = (event) => press && this.drawRange(draggedRange(event));
    this.surface.onpointerup = (event) => press && this.rangeFields.select(draggedRange(event));
    this.surface.onlostpointercapture = () => {
      press = null;
      this.drawRange(this.range);
    };
  }

  get range() {
    return this.rangeFields.range;
  }

  get columnNs() {
    return this.viewNs / this.surface.clientWidth;
  }

  get viewNs() {
    return this.view.to - this.view.from;
  }

  timeAt(event) {
    const { left, width } = this.surface.getBoundingClientRect();
    return this.view.from + this.viewNs * clamp((event.clientX - left) / width, 0, 1);
  }

  percentAt(time) {
    return (100 * (time - this.view.from)) / this.viewNs;
  }

  fitted(from, length) {
    const wholeNs = this.whole.to - this.whole.from;
    const shownNs = Math.min(Math.max(length, MIN_VIEW_BINS * this.timeline.axis.step), wholeNs);
    const start = clamp(from, this.whole.from, this.whole.to - shownNs);

    return { from: start, to: start + shownNs };
  }

  show(from, length) {
    const view = this.fitted(from, length);
    const isWhole = view.to - view.from >= this.whole.to - this.whole.from;

    this.address.adjust({
      shown: isWhole ? "" : `${Math.round(view.from)}-${Math.round(view.to - view.from)}`,
    });
  }

  zoomBy(factor, fixedTime = this.view.from + this.viewNs / 2) {
    if (factor > 1 && this.viewNs <= MIN_VIEW_BINS * this.timeline.axis.step + 1) return;
    this.show(fixedTime - (fixedTime - this.view.from) / factor, this.viewNs / factor);
  }

  panBy(share) {
    this.show(this.view.from + share * this.viewNs, this.viewNs);
  }

  describe(event) {
    const { top } = this.surface.getBoundingClientRect();
    const lane = Math.floor((event.clientY - top) / this.lanePixels);
    if (lane < 0 || lane >= this.lanes.count) return null;
    const time = this.timeAt(event);
    const { columnNs } = this;
    const bins = this.lanes.binsOf(time, time + columnNs);
    const shares = this.lanes.states
      .map((state, index) => [state, this.lanes.share(lane, bins, index)])
      .filter(([, share]) => share > 0)
      .map(([state, share]) => [swatch(state.colour), `${state.name} ${Math.round(100 * share)}%`]);

    return [
      element("b", {}, this.timeline.threads[lane]),
      `at ${(time / NS_PER_SECOND).toFixed(decimalsFor(columnNs))} s`,
      ...shares,
    ];
  }

  drawRuler() {
    const least = (this.viewNs * RULER_MARK_PIXELS) / this.surface.clientWidth;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((each) => each * power).find((each) => each >= least);
    const marks = [];

    for (let time = Math.ceil(this.view.from / step) * step; time < this.view.to; time += step) {
      const text = `${(time / NS_PER_SECOND).toFixed(decimalsFor(step))} s`;
      if (time + least / 2 > this.view.to) break;
      marks.push(element("span", { style: { left: `${this.percentAt(time)}%` } }, text));
    }
    byId("ruler").replaceChildren(...marks);
  }

  drawRange(range) {
    byId("range").hidden = !range;
    if (!range) return;
    const left = clamp(this.percentAt(range.from), -1, 101);
    const right = clamp(this.percentAt(range.to), -1, 101);
    Object.assign(byId("range").style, { left: `${left}%`, width: `${right - left}%` });
  }

  draw() {
    const canvas = this.surface.querySelector("canvas");
    const density = Math.ceil(window.devicePixelRatio);
    const { axis, omitted } = this.timeline;

    if (!this.surface.clientWidth) return;
    canvas.style.height = `${this.lanes.count * this.lanePixels}px`;
    canvas.width = this.surface.clientWidth * density;
    canvas.height = this.lanes.count * this.lanePixels * density;
    this.lanes.draw(canvas, this.view, this.lanePixels * density, this.pickedState);
    this.phases.draw(this.view, this.surface.clientWidth, density);
    this.drawRuler();
    this.drawRange(this.range);
    byId("timeline-status").textContent =
      `${duration(this.viewNs)} shown, in steps of ${duration(axis.step)}` +
      (omitted ? `; the ${omitted} shortest-lived threads are left out` : "");
  }
}
