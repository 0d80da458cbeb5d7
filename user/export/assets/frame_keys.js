// The arrow keys in a flame graph. Nodes have a parent, a depth and children, from left to right.
/* exported frameAfterKey */
"use strict";

// Of a zoomed node's ancestors, only the one path is on the screen.
function shownChildren(node, zoomed) {
  if (node.depth >= zoomed.depth) return node.children;
  let child = zoomed;
  while (child.parent !== node) child = child.parent;
  return [child];
}

// The next frame in the same row, whatever its parent; or null.
function frameBeside(node, step, zoomed) {
  let at = node;

  while (at.parent) {
    const siblings = shownChildren(at.parent, zoomed);
    const next = siblings[siblings.indexOf(at) + step];

    at = next || at.parent;
    while (next && at.depth < node.depth && at.children.length) {
      at = at.children.at(step > 0 ? 0 : -1);
    }
    if (at.depth === node.depth) return at;
  }
  return null;
}

// Undefined for a key that is not about moving.
function frameAfterKey(event, node, zoomed, hangs) {
  if (event.altKey || event.ctrlKey || event.metaKey) return undefined;
  switch (event.key) {
    case hangs ? "ArrowDown" : "ArrowUp": return shownChildren(node, zoomed)[0] || node;
    case hangs ? "ArrowUp" : "ArrowDown": return node.parent || node;
    case "ArrowLeft": return frameBeside(node, -1, zoomed) || node;
    case "ArrowRight": return frameBeside(node, 1, zoomed) || node;
    case "Home": return zoomed;
    default: return undefined;
  }
}
