// Formatting, and the small pieces that every part of the report is made of. Text from the profile
// enters the page only as text nodes and attribute values, never as markup.
/* exported NS_PER_SECOND, UNATTRIBUTED, byId, clamp, decimalsFor, duration, element, percent,
   placeText, secondsText, shortNames, stateBar, sumOf, swatch, tooltipOn, unpack, withCode */
"use strict";

const NS_PER_SECOND = 1e9;
const UNATTRIBUTED = "[unattributed] is waiting for which no thread was seen to be the cause: " +
  "the whole team was waiting at once, as between very short regions or while threads wake up.";

const byId = (id) => document.getElementById(id);

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const sumOf = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

function element(tag, properties = {}, ...children) {
  const { style, ...others } = properties;
  const made = Object.assign(document.createElement(tag), others);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

function swatch(colour) {
  return element("span", { className: "swatch", style: { background: colour } });
}

function duration(ns) {
  if (ns === 0) return "0";
  const units = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
  const [size, unit] = units.find(([each]) => ns >= each * 0.9995) || units[3];
  const amount = ns / size;
  return `${amount >= 99.95 ? amount.toFixed(0) : amount.toPrecision(3)} ${unit}`;
}

function percent(part, whole) {
  return whole > 0 ? `${((100 * part) / whole).toFixed(1)}%` : "–";
}

const secondsText = (seconds) => duration(seconds * NS_PER_SECOND);

// How many decimals of a second tell times this far apart.
function decimalsFor(stepNs) {
  return clamp(Math.ceil(-Math.log10(stepNs / NS_PER_SECOND) - 1e-9), 0, 9);
}

// From long names of functions to their forms without template arguments.
const shortNames = new Map();

function placeText(place) {
  if (!place || place.function === null) return null;
  const name = shortNames.get(place.function) || place.function;
  if (!place.file) return name;
  const file = place.file.slice(place.file.lastIndexOf("/") + 1);
  return `${name} ${file}${place.line ? `:${place.line}` : ""}`;
}

// Sets what is between `backquotes` as code.
function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? element("code", {}, part) : part));
}

function stateBar(seconds, states) {
  const total = sumOf(Object.values(seconds));
  return states.filter(({ name }) => seconds[name] > 0).map(({ name, colour }) =>
    element("span", {
      title: `${name} ${percent(seconds[name], total)}`,
      style: { width: `${(100 * seconds[name]) / total}%`, background: colour },
    }));
}

// describe(event) returns the tooltip's lines, or null for none.
function tooltipOn(target, describe) {
  const GAP = 14;
  const tooltip = byId("tooltip");

  target.addEventListener("pointermove", (event) => {
    const lines = describe(event);
    tooltip.hidden = !lines;
    if (!lines) return;
    tooltip.replaceChildren(...lines.map((line) => element("div", {}, ...[line].flat())));
    tooltip.style.left = "0";
    const { clientWidth, clientHeight } = document.documentElement;
    const below = event.clientY + GAP;
    const fitsBelow = below + tooltip.offsetHeight < clientHeight;
    const rightmost = clientWidth - tooltip.offsetWidth - 1;
    tooltip.style.left = `${clamp(event.clientX + GAP, 0, rightmost)}px`;
    tooltip.style.top = `${fitsBelow ? below : event.clientY - GAP - tooltip.offsetHeight}px`;
  });
  target.addEventListener("pointerleave", () => {
    tooltip.hidden = true;
  });
}

// Resolves to the ArrayBuffer that was gzipped and put in base64.
function unpack(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new DecompressionStream("gzip");
  const writer = stream.writable.getWriter();
  writer.write(bytes);
  writer.close();
  return new Response(stream.readable).arrayBuffer();
}
