// Zoom, search and keys for the SVG flame graph.
/* global fittedLabel, frameAfterKey, labelMatcher */
"use strict";

const MIN_LABEL_PIXELS = 24;
const DETAILS_PIXELS = 26;
const container = document.getElementById("frames");

// In depth-first order. `start` and `width` are percentages of the whole.
const allFrames = readFrames();
const frameOfElement = new Map(allFrames.map((frame) => [frame.element, frame]));
const hangs = allFrames.length > 1 && allFrames[1].top > allFrames[0].top;
const controls = addControls();
let zoomed = allFrames[0];
let cursor = zoomed;

function readFrames() {
  const path = [];

  return Array.from(container.querySelectorAll(".frame"), (element, index) => {
    const caption = element.querySelector("text");
    const forms = caption.dataset.forms ? caption.dataset.forms.split("\n") : [];
    const depth = Number(element.dataset.depth);
    const frame = {
      element,
      index,
      depth,
      caption,
      forms,
      text: forms[0] || caption.textContent,
      parent: path[depth - 1],
      children: [],
      top: Number(element.getAttribute("y")),
      start: parseFloat(element.getAttribute("x")),
      width: parseFloat(element.getAttribute("width")),
      tooltip: element.querySelector("title").textContent,
    };

    path[depth] = frame;
    if (frame.parent) frame.parent.children.push(frame);
    return frame;
  });
}

// Made here, so that a viewer that runs no script shows no dead controls.
function addControls() {
  const html = (tag, properties) =>
    Object.assign(document.createElementNS("http://www.w3.org/1999/xhtml", tag), properties);
  const holderOf = (child, box) => {
    const holder = document.createElementNS(container.namespaceURI, "foreignObject");
    for (const [name, value] of Object.entries(box)) holder.setAttribute(name, value);
    holder.append(child);
    return holder;
  };
  const matched = html("span", { id: "matched" });
  const search = html("input", { id: "search", type: "search", placeholder: "Search, or /regex/" });
  const reset = html("button", { id: "reset", textContent: "Reset zoom", disabled: true });
  const bar = html("div", { id: "controls" });
  const details = html("div", { id: "details" });

  bar.append(search, reset, matched);
  details.setAttribute("aria-live", "polite");
  container.setAttribute("tabindex", "0");
  container.before(holderOf(bar, { x: "1%", y: 55, width: "98%", height: 28 }));
  container.after(holderOf(details, { width: "100%", height: DETAILS_PIXELS }));
  return { matched, search, reset, details };
}

// The line stays at the foot of the window, however tall the graph is.
function placeDetails() {
  const foot = Math.min(window.scrollY + window.innerHeight,
    document.documentElement.height.baseVal.value);
  controls.details.parentNode.setAttribute("y", foot - DETAILS_PIXELS);
}

function describe(frame) {
  const pixels = container.width.baseVal.value;
  const figures = frame ? frame.tooltip.slice(frame.text.length) : "";

  controls.details.textContent = frame
    ? fittedLabel({ text: frame.text, forms: frame.forms.map((form) => form + figures) }, pixels) +
      (frame.forms.length ? "" : figures)
    : "";
}

function moveCursor(frame) {
  cursor.element.classList.remove("cursor");
  cursor = frame;
  cursor.element.classList.add("cursor");
}

function zoom(target) {
  if (!target) return;
  const ancestors = new Set();
  const pixels = container.width.baseVal.value;
  let end = target.index + 1;
  while (end < allFrames.length && allFrames[end].depth > target.depth) end++;
  for (let frame = target.parent; frame; frame = frame.parent) ancestors.add(frame);

  for (const frame of allFrames) {
    const isAncestor = ancestors.has(frame);
    const isShown = isAncestor || (frame.index >= target.index && frame.index < end);
    frame.element.classList.toggle("outside", !isShown);
    if (!isShown) continue;
    const start = isAncestor ? 0 : (frame.start - target.start) / target.width;
    const width = isAncestor ? 1 : frame.width / target.width;
    frame.element.setAttribute("x", `${100 * start}%`);
    frame.element.setAttribute("width", `${100 * width}%`);
    frame.element.classList.toggle("ancestor", isAncestor);
    frame.element.classList.toggle("narrow", width * pixels < MIN_LABEL_PIXELS);
    if (frame.forms.length) frame.caption.textContent = fittedLabel(frame, width * pixels);
  }
  zoomed = target;
  moveCursor(target);
  controls.reset.disabled = target === allFrames[0];
}

function search() {
  const { matches, hint = "" } = labelMatcher(controls.search.value);
  let share = 0;
  let countedDepth = Infinity; // A match inside another must not count twice.

  for (const frame of allFrames) {
    const isMatch = matches !== null && frame.depth > 0 && matches(frame.text);
    if (frame.depth <= countedDepth) {
      countedDepth = isMatch ? frame.depth : Infinity;
      share += isMatch ? frame.width : 0;
    }
    frame.element.classList.toggle("match", isMatch);
  }
  container.classList.toggle("searching", matches !== null);
  controls.matched.textContent = matches ? `Matched: ${share.toFixed(1)}%` : hint;
}

function showCursor() {
  const { top, bottom } = cursor.element.querySelector("rect").getBoundingClientRect();
  const foot = window.innerHeight - 2 * DETAILS_PIXELS;

  window.scrollBy(0, Math.min(top, 0) + Math.max(bottom - foot, 0));
  describe(cursor);
}

function pressKey(event) {
  const next = cursor && frameAfterKey(event, cursor, zoomed, hangs);

  if (next) moveCursor(next);
  else if (cursor && event.key === "Enter") zoom(cursor);
  else return;
  event.preventDefault();
  showCursor();
}

const frameAt = (event) => frameOfElement.get(event.target.closest(".frame"));

container.addEventListener("click", (event) => zoom(frameAt(event)));
container.addEventListener("keydown", pressKey);
container.addEventListener("focus", () => {
  if (cursor && container.matches(":focus-visible")) showCursor();
});
document.addEventListener("mousemove", (event) => describe(frameAt(event)));
controls.reset.addEventListener("click", () => zoom(allFrames[0]));
controls.search.addEventListener("input", search);
window.addEventListener("scroll", placeDetails);
window.addEventListener("resize", () => {
  zoom(zoomed);
  placeDetails();
});
window.addEventListener("keydown", (event) => {
  if (event.key === "f" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    controls.search.focus();
  } else if (event.key === "Escape") {
    controls.search.value = "";
    search();
    zoom(allFrames[0]);
  }
});
zoom(allFrames[0]);
placeDetails();
