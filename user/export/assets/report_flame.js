// The report's flame graph. It hangs from its root, which so stays next to the controls.
/* global NS_PER_SECOND, UNATTRIBUTED, byId, duration, element, fittedLabel, frameAfterKey,
   labelMatcher, percent, swatch, tooltipOn */
/* exported FlameGraph */
"use strict";

const FRAME_ROW_PIXELS = 20;
const MIN_FRAME_PIXELS = 1.5;
const MIN_LABEL_PIXELS = 24;
const MAX_DRAWN_FRAMES = 6000;

class FlameGraph {
  constructor(data, stacks, focuses, rangeFields, address) {
    this.stacks = stacks;
    this.metrics = data.metrics;
    this.address = address;
    this.nodeOfElement = new Map();
    this.container = byId("flame");
    this.addControls();
    address.follow(["metric", "up", "range", "focus"], (view) => {
      const named = (name) => this.metrics.find((metric) => metric.name === name);

      this.metric = named(view.metric) || named(data.metric);
      this.focus = focuses.named(view.focus);
      this.root = stacks.tree(this.metric, rangeFields.range, Boolean(view.up), this.focus);
      this.drawStatus(rangeFields.range);
    });
    address.follow(["metric", "up", "range", "focus", "zoom"], () => {
      this.cursor = this.zoomed = this.zoomedNode();
      this.draw();
    });
    address.follow(["search"], ({ search }) => {
      if (byId("search").value !== search) byId("search").value = search;
      this.highlight();
    });
  }

  addControls() {
    const nodeAt = (event) => this.nodeOfElement.get(event.target);
    const go = (change) => () => this.address.go(change);

    for (const { name, description } of this.metrics) {
      // A finding's stacks are in one measure only.
      const onclick = () => this.address.go({
        metric: name,
        ...this.address.view.focus.startsWith("finding") && { focus: "" },
      });
      byId("metrics").append(
        element("button", { id: `metric-${name}`, title: description, onclick }, name));
    }
    byId("top-down").onclick = go({ up: "", zoom: "" });
    byId("bottom-up").onclick = go({ up: "1", zoom: "" });
    byId("reset").onclick = go({ zoom: "", focus: "" });
    byId("search").oninput = () => this.address.adjust({ search: byId("search").value });
    this.container.onclick = (event) => nodeAt(event) && this.zoom(nodeAt(event));
    this.container.addEventListener("keydown", (event) => this.pressKey(event));
    tooltipOn(this.container, (event) => nodeAt(event) && this.describe(nodeAt(event)));
    window.addEventListener("resize", () => this.draw());
    window.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && !event.target.closest("#timeline-section")) {
        this.address.go({ zoom: "", focus: "", search: "" });
      }
    });
  }

  pressKey(event) {
    const next = frameAfterKey(event, this.cursor, this.zoomed, true);

    if (next) this.cursor = next;
    else if (event.key === "Enter") this.zoom(this.cursor);
    else return;
    event.preventDefault();
    this.drawCursor();
    for (const frame of this.container.querySelectorAll(".cursor")) {
      frame.scrollIntoView({ block: "nearest" });
    }
  }

  drawStatus(range) {
    const seconds = (ns) => (ns / NS_PER_SECOND).toFixed(3);
    const when = range ? `, from ${seconds(range.from)} to ${seconds(range.to)} s` : "";
    const { total, whole } = this.root;

    for (const metric of this.metrics) {
      byId(`metric-${metric.name}`).setAttribute("aria-pressed", metric === this.metric);
    }
    byId("top-down").setAttribute("aria-pressed", !this.address.view.up);
    byId("bottom-up").setAttribute("aria-pressed", Boolean(this.address.view.up));
    byId("flame-status").textContent =
      `${this.amountText(whole)}: ${this.metric.description}${when}`;
    byId("flame-focus").textContent = this.focus
      ? `Only ${this.focus.title}: ${this.amountText(total)}, ${percent(total, whole)}.`
      : "";
  }

  amountText(amount) {
    return this.metric.unit ? `${amount.toLocaleString()} ${this.metric.unit}` : duration(amount);
  }

  describe({ label, total }) {
    const lines = [element("b", {}, label.text)];
    if (label.file) lines.push(label.line ? `${label.file}:${label.line}` : label.file);
    lines.push(`${this.amountText(total)}, ${percent(total, this.root.whole)}`);
    return lines;
  }

  // Labels outlast a change of metric or range, so they name the zoomed path, from the root down.
  zoom(target) {
    const labels = [];
    for (let node = target; node.parent; node = node.parent) labels.unshift(node.label.index);
    this.address.go({ zoom: labels.join(".") });
  }

  // The deepest node of the zoomed path that this tree has.
  zoomedNode() {
    let node = this.root;
    for (const index of this.address.view.zoom.split(".").map(Number)) {
      const child = node.children.find((each) => each.label.index === index);
      if (!child) break;
      node = child;
    }
    return node;
  }

  // Breadth first, so that the limit on frames drops the deepest. Places are shares of the width.
  // Children that are not drawn make a crowd, as a gap would read as their parent's own time.
  layOut(zoomed, pixels) {
    const boxes = [{ node: zoomed, start: 0, width: 1 }];
    const crowds = [];

    for (const parent of boxes) {
      const crowd = { depth: parent.node.depth + 1, start: parent.start, width: 0, count: 0 };
      for (const node of parent.node.children) {
        const width = node.total / zoomed.total;
        if (width * pixels >= MIN_FRAME_PIXELS && boxes.length < MAX_DRAWN_FRAMES) {
          boxes.push({ node, start: crowd.start, width });
          crowd.start += width;
        } else {
          crowd.width += width;
          crowd.count++;
        }
      }
      if (crowd.width * pixels >= MIN_FRAME_PIXELS) crowds.push(crowd);
    }
    for (let node = zoomed.parent; node; node = node.parent) {
      boxes.unshift({ node, start: 0, width: 1, isAncestor: true });
    }
    return { boxes, crowds };
  }

  boxStyle(depth, { start, width }) {
    const top = `${depth * FRAME_ROW_PIXELS}px`;
    return { top, left: `${100 * start}%`, width: `${100 * width}%` };
  }

  frameElement(box, pixels) {
    const { label, depth, total } = box.node;
    const style = { ...this.boxStyle(depth, box), background: label.colour };
    const frame = element("div", { className: "frame", style },
      fittedLabel(label, box.width * pixels));

    if (box.width * pixels < MIN_LABEL_PIXELS) frame.classList.add("narrow");
    if (box.isAncestor) frame.classList.add("ancestor");
    frame.dataset.total = total;
    return frame;
  }

  crowdElement(crowd) {
    return element("div", {
      className: "crowd",
      title: `${crowd.count} more: zoom in to see them`,
      style: this.boxStyle(crowd.depth, crowd),
    });
  }

  draw() {
    const pixels = this.container.clientWidth;
    const { zoomed } = this;
    const { boxes, crowds } = this.layOut(zoomed, pixels);
    const depth = Math.max(boxes[boxes.length - 1].node.depth, ...crowds.map((each) => each.depth));

    this.nodeOfElement = new Map(boxes.map((box) => [this.frameElement(box, pixels), box.node]));
    this.container.replaceChildren(
      ...this.nodeOfElement.keys(), ...crowds.map((crowd) => this.crowdElement(crowd)));
    if (!this.root.total) this.container.replaceChildren("Nothing was recorded for this metric.");
    this.container.style.height = `${(depth + 1) * FRAME_ROW_PIXELS}px`;
    byId("reset").disabled = zoomed === this.root && !this.focus;
    byId("flame-note").textContent =
      boxes.some(({ node }) => node.label.text === "[unattributed]") ? UNATTRIBUTED : "";
    this.drawCursor();
    this.drawLegend(boxes.slice(1).map(({ node }) => node.label));
    this.highlight();
  }

  // A frame that is too narrow to draw still has its details.
  drawCursor() {
    const [name, ...facts] = this.describe(this.cursor);

    for (const [frame, node] of this.nodeOfElement) {
      frame.classList.toggle("cursor", node === this.cursor);
    }
    byId("flame-details").replaceChildren(name, ...facts.map((fact) => ` · ${fact}`));
  }

  drawLegend(labels) {
    const colours = new Map(labels.map(({ kind, colour }) => [kind, colour]));
    byId("flame-legend").replaceChildren(
      ...[...colours].map(([kind, colour]) => element("li", {}, swatch(colour), kind)));
  }

  highlight() {
    const { matches, hint = "" } = labelMatcher(this.address.view.search);
    const isMarked = matches ? ({ text }) => matches(text) : this.focus && this.focus.marks;
    const marked = new Set(isMarked ? this.stacks.labels.slice(1).filter(isMarked) : []);

    for (const [frame, node] of this.nodeOfElement) {
      frame.classList.toggle("match", marked.has(node.label));
    }
    this.container.classList.toggle("searching", matches !== null);
    byId("matched").textContent = matches
      ? `Matched: ${percent(this.stacks.amountWith(this.root, marked), this.root.whole)}`
      : hint;
  }
}
