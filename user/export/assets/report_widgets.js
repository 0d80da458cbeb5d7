// Formatting, and the small pieces that every part of the report is made of. Text from the profile
// enters the page only as text nodes and attribute values, never as markup.
/* exported NS_PER_SECOND, byId, clamp, duration, element, percent, swatch, tooltipOn, unpack */
"use strict";

const NS_PER_SECOND = 1e9;

const byId = (id) => document.getElementById(id);

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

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
