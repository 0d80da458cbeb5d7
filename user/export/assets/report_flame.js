// The report's flame graph. It hangs from its root, which so stays next to the controls.
/* global NS_PER_SECOND, byId, duration, element, labelMatcher, percent, swatch, tooltipOn */
/* exported FlameGraph */
"use strict";

const FRAME_ROW_PIXELS = 20;
const MIN_FRAME_PIXELS = 1.5;
const MIN_LABEL_PIXELS = 24;
const MAX_DRAWN_FRAMES = 6000;

class FlameGraph {
  constructor(stacks, metrics, metricName) {
    this.stacks = stacks;
    this.metrics = metrics;
    this.metric = metrics.find((metric) => metric.name === metricName);
    this.isBottomUp = false;
    this.range = null;
    this.zoomLabels = []; // From the root down. They outlast a change of metric or range.
    this.nodeOfElement = new Map();
    this.container = byId("flame");
    this.addControls();
    this.rebuild();
  }

  addControls() {
    const nodeAt = (event) => this.nodeOfElement.get(event.target);
    const zoomAt = (event) => nodeAt(event) && this.zoom(nodeAt(event));

    for (const metric of this.metrics) {
      byId("metrics").append(element("button", {
        id: `metric-${metric.name}`,
        title: metric.description,
        onclick: () => this.change({ metric }),
      }, metric.name));
    }
    byId("top-down").onclick = () => this.change({ isBottomUp: false, zoomLabels: [] });
    byId("bottom-up").onclick = () => this.change({ isBottomUp: true, zoomLabels: [] });
    byId("reset").onclick = () => this.zoom(this.root);
    byId("search").oninput = () => this.highlight();
    this.container.onclick = zoomAt;
    this.container.onkeydown = (event) => event.key === "Enter" && zoomAt(event);
    tooltipOn(this.container, (event) => nodeAt(event) && this.describe(nodeAt(event)));
    window.addEventListener("resize", () => this.draw());
  }

  change(settings) {
    Object.assign(this, settings);
    this.rebuild();
  }

  // For the links in findings and tables.
  show(metricName, query) {
    byId("search").value = query;
    this.change({ metric: this.metrics.find(({ name }) => name === metricName), zoomLabels: [] });
    byId("flame-section").scrollIntoView({ block: "nearest" });
  }

  rebuild() {
    this.root = this.stacks.tree(this.metric, this.range, this.isBottomUp);
    for (const metric of this.metrics) {
      byId(`metric-${metric.name}`).setAttribute("aria-pressed", metric === this.metric);
    }
    byId("top-down").setAttribute("aria-pressed", !this.isBottomUp);
    byId("bottom-up").setAttribute("aria-pressed", this.isBottomUp);
    const seconds = (ns) => (ns / NS_PER_SECOND).toFixed(3);
    const { range } = this;
    const when = range ? `, from ${seconds(range.from)} to ${seconds(range.to)} s` : "";
    byId("flame-status").textContent =
      `${this.amountText(this.root.total)}: ${this.metric.description}${when}`;
    this.draw();
  }

  amountText(amount) {
    return this.metric.unit ? `${amount.toLocaleString()} ${this.metric.unit}` : duration(amount);
  }

  describe({ label, total }) {
    const lines = [element("b", {}, label.text)];
    if (label.file) lines.push(label.line ? `${label.file}:${label.line}` : label.file);
    lines.push(`${this.amountText(total)}, ${percent(total, this.root.total)}`);
    return lines;
  }

  zoom(target) {
    this.zoomLabels = [];
    for (let node = target; node.parent; node = node.parent) this.zoomLabels.unshift(node.label);
    this.draw();
  }

  // The deepest node of the zoomed path that this tree has.
  zoomedNode() {
    let node = this.root;
    for (const label of this.zoomLabels) {
      const child = node.children.find((each) => each.label === label);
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
    const frame = element("div", { className: "frame", style }, label.text);

    if (box.width * pixels < MIN_LABEL_PIXELS) frame.classList.add("narrow");
    else frame.tabIndex = 0;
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
    const zoomed = this.zoomedNode();
    const { boxes, crowds } = this.layOut(zoomed, pixels);
    const depth = Math.max(boxes[boxes.length - 1].node.depth, ...crowds.map((each) => each.depth));

    this.nodeOfElement = new Map(boxes.map((box) => [this.frameElement(box, pixels), box.node]));
    this.container.replaceChildren(
      ...this.nodeOfElement.keys(), ...crowds.map((crowd) => this.crowdElement(crowd)));
    if (!this.root.total) this.container.replaceChildren("Nothing was recorded for this metric.");
    this.container.style.height = `${(depth + 1) * FRAME_ROW_PIXELS}px`;
    byId("reset").disabled = zoomed === this.root;
    this.drawLegend(boxes.slice(1).map(({ node }) => node.label));
    this.highlight();
  }

  drawLegend(labels) {
    const colours = new Map(labels.map(({ kind, colour }) => [kind, colour]));
    byId("flame-legend").replaceChildren(
      ...[...colours].map(([kind, colour]) => element("li", {}, swatch(colour), kind)));
  }

  highlight() {
    const matches = labelMatcher(byId("search").value);
    const matched = new Set(
      matches ? this.stacks.labels.slice(1).filter(({ text }) => matches(text)) : []);

    for (const [frame, node] of this.nodeOfElement) {
      frame.classList.toggle("match", matched.has(node.label));
    }
    this.container.classList.toggle("searching", matches !== null);
    byId("matched").textContent = matches
      ? `Matched: ${percent(this.stacks.amountWith(this.root, matched), this.root.total)}`
      : "";
  }
}
