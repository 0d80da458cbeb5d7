// One source file at a time, with its lines' times. html_source.h describes the data.
/* global byId, duration, element, percent, sumOf, withCode */
/* exported SourceView */
"use strict";

const LINE_FIGURES = [
  ["Work", "On this line, and in the system's functions that it calls"],
  ["Total", "Thread time in any state, with all that the line calls"],
  ["Wait", "At this construct's barrier, or for a lock, a task or MPI here"],
  ["Blame", "Other threads' waiting while this line ran"],
];
const FIRST_FIGURE = 3;

class SourceView {
  constructor(files, address) {
    const sumIn = (file, figure) => sumOf(file.lines.map((line) => line[FIRST_FIGURE + figure]));

    this.files = files.map((file) => ({ ...file, work: sumIn(file, 0) }))
      .sort((left, right) => right.work - left.work);
    this.indexOfPath = new Map(this.files.map((file, index) => [file.path, index]));
    this.shownFile = null;
    byId("source").hidden = !files.length;
    if (!files.length) return;

    const work = sumOf(this.files.map((file) => file.work));
    const waiting = Math.max(...[2, 3].map((at) => sumOf(files.map((file) => sumIn(file, at)))));
    this.wholes = [work, Infinity, waiting, waiting];
    byId("source-file").append(...this.files.map((file, index) =>
      element("option", { value: index }, `${percent(file.work, work)} ${file.path}`)));
    byId("source-file").onchange = (event) => address.go({ source: event.target.value });
    byId("source-head").append(
      ...LINE_FIGURES.map(([title, help]) =>
        element("th", { className: "number", title: help }, title)),
      element("th", { className: "number" }, "Line"), element("th"));
    address.follow(["source"], ({ source }) => this.show(...source.split(":").map(Number)));
  }

  nameOf({ file, line }) {
    return this.indexOfPath.has(file) && line ? `${this.indexOfPath.get(file)}:${line}` : null;
  }

  figureCell(ns, figure) {
    const share = Math.min(100 * ns / this.wholes[figure], 100) || 0;

    return element("td", {
      className: `number figure-${figure}`,
      style: { backgroundSize: `${share}% 100%` },
    }, ns ? duration(ns) : "");
  }

  row([number, text, pragma, ...figures], before) {
    const row = element("tr", {}, ...figures.map((ns, figure) => this.figureCell(ns, figure)),
      element("td", { className: "number quiet" }, number),
      element("td", { className: "code" }, text || "",
        pragma ? element("span", { className: "pragma" }, pragma) : ""));

    row.dataset.line = number;
    row.classList.toggle("after-gap", Boolean(before) && before[0] + 1 < number && text !== null);
    return row;
  }

  // Without a line, it shows the one with most work.
  show(index, line) {
    const file = this.files[index] || this.files[0];
    const hottest = file.lines.reduce(
      (best, each) => (each[FIRST_FIGURE] > best[FIRST_FIGURE] ? each : best));
    const rows = byId("source-lines");

    if (file !== this.shownFile) {
      this.shownFile = file;
      byId("source-file").value = this.files.indexOf(file);
      byId("source-note").replaceChildren(...withCode(file.note || ""));
      rows.replaceChildren();
      file.lines.forEach((each, at) => rows.append(this.row(each, file.lines[at - 1])));
    }

    const wanted = line || hottest[0];
    const near = rows.children[file.lines.findIndex(([number]) => number >= wanted)] ||
      rows.lastChild;
    for (const row of rows.querySelectorAll(".chosen")) row.classList.remove("chosen");
    near.classList.toggle("chosen", Number(near.dataset.line) === wanted);
    byId("source-scroller").scrollTop = near.offsetTop - byId("source-scroller").clientHeight / 3;
  }

  bringIntoSight() {
    byId("source-scroller").focus({ preventScroll: true });
    byId("source").scrollIntoView();
  }
}
