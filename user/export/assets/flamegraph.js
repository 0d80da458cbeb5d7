// Zoom and search for the SVG flame graph.
/* global labelMatcher */
"use strict";

const MIN_LABEL_PIXELS = 24;
const container = document.getElementById("frames");
const details = document.getElementById("details");

// In depth-first order. `start` and `width` are percentages of the whole.
const allFrames = Array.from(container.querySelectorAll(".frame"), (element, index) => ({
  element,
  index,
  depth: Number(element.dataset.depth),
  start: parseFloat(element.getAttribute("x")),
  width: parseFloat(element.getAttribute("width")),
  label: element.querySelector("text").textContent,
  tooltip: element.querySelector("title").textContent,
}));
const frameOfElement = new Map(allFrames.map((frame) => [frame.element, frame]));
const controls = addControls();
let zoomed = allFrames[0];

// Made here, so that a viewer that runs no script shows no dead controls.
function addControls() {
  const html = (tag, properties) =>
    Object.assign(document.createElementNS("http://www.w3.org/1999/xhtml", tag), properties);
  const matched = html("span", { id: "matched" });
  const search = html("input", { id: "search", type: "search", placeholder: "Search, or /regex/" });
  const reset = html("button", { id: "reset", textContent: "Reset zoom", disabled: true });
  const bar = html("div", { id: "controls" });
  const holder = document.createElementNS(container.namespaceURI, "foreignObject");

  bar.append(matched, search, reset);
  holder.append(bar);
  for (const [name, value] of Object.entries({ x: "50%", y: 8, width: "49%", height: 28 })) {
    holder.setAttribute(name, value);
  }
  document.documentElement.append(holder);
  return { matched, search, reset };
}

function ancestorsOf(frame) {
  const ancestors = new Set();
  for (let i = frame.index - 1, depth = frame.depth; depth > 0; i--) {
    if (allFrames[i].depth < depth) {
      ancestors.add(allFrames[i]);
      depth = allFrames[i].depth;
    }
  }
  return ancestors;
}

function zoom(target) {
  if (!target) return;
  const ancestors = ancestorsOf(target);
  const pixels = container.width.baseVal.value;
  let end = target.index + 1;
  while (end < allFrames.length && allFrames[end].depth > target.depth) end++;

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
  }
  zoomed = target;
  controls.reset.disabled = target === allFrames[0];
}

function search() {
  const matches = labelMatcher(controls.search.value);
  let share = 0;
  let countedDepth = Infinity; // A match inside another must not count twice.

  for (const frame of allFrames) {
    const isMatch = matches !== null && frame.depth > 0 && matches(frame.label);
    if (frame.depth <= countedDepth) {
      countedDepth = isMatch ? frame.depth : Infinity;
      share += isMatch ? frame.width : 0;
    }
    frame.element.classList.toggle("match", isMatch);
  }
  container.classList.toggle("searching", matches !== null);
  controls.matched.textContent = matches ? `Matched: ${share.toFixed(1)}%` : "";
}

const frameAt = (event) => frameOfElement.get(event.target.closest(".frame"));

container.addEventListener("click", (event) => zoom(frameAt(event)));
document.addEventListener("mouseover", (event) => {
  const frame = frameAt(event);
  details.textContent = frame ? frame.tooltip : "";
});
controls.reset.addEventListener("click", () => zoom(allFrames[0]));
controls.search.addEventListener("input", search);
window.addEventListener("resize", () => zoom(zoomed));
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
