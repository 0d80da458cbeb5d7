// The selected range of time, {from, to} in nanoseconds, and the fields that it is typed into.
/* global NS_PER_SECOND, byId, clamp, decimalsFor */
/* exported RangeFields */
"use strict";

class RangeFields {
  // A range is moved to the edges of the axis.
  constructor(axis, address) {
    this.axis = axis;
    this.address = address;
    this.end = axis.start + axis.step * axis.count;
    this.fields = [byId("range-from"), byId("range-to")];
    this.isTyping = false;
    for (const field of this.fields) {
      field.onfocus = () => field.select();
      field.onchange = () => this.selectTyped();
      field.onkeydown = (event) => {
        if (event.key === "Enter" && this.selectTyped()) this.fill();
      };
    }
    byId("range-clear").onclick = () => this.select(null);
    window.addEventListener("popstate", () => this.fill());
    address.follow(["range"], () => this.isTyping || this.fill());
  }

  get range() {
    const times = this.address.view.range.split("-").map((at) => parseFloat(at) * NS_PER_SECOND);
    return times[0] < times[1] && times[0] < this.end ? this.snapped(...times) : null;
  }

  // To the nearest edges, so that a time that was rounded for display comes back to its edge.
  snapped(one, other) {
    const { start, step, count } = this.axis;
    const edge = (time) => Math.round((time - start) / step);
    const first = clamp(edge(Math.min(one, other)), 0, count - 1);
    const end = clamp(edge(Math.max(one, other)), first + 1, count);
    return { from: start + first * step, to: start + end * step };
  }

  text(ns) {
    const decimals = Math.max(3, decimalsFor(this.axis.step / 2));
    return String(Number((ns / NS_PER_SECOND).toFixed(decimals)));
  }

  select(range) {
    this.address.go({ range: range ? `${this.text(range.from)}-${this.text(range.to)}` : "" });
    if (!this.isTyping) this.fill();
  }

  fill() {
    const { range } = this;

    this.fields[0].value = range ? this.text(range.from) : "";
    this.fields[1].value = range ? this.text(range.to) : "";
    byId("range-hint").textContent = "";
  }

  faultOf(from, to) {
    if (Number.isNaN(from + to)) return "give seconds, such as 2.5";
    if (from >= this.end || to <= this.axis.start) {
      return `the timeline runs from ${this.text(this.axis.start)} to ${this.text(this.end)} s`;
    }
    return from < to ? null : "From must be before To";
  }

  // Leaves the fields as they were typed, since the other may be next. Returns whether it applied.
  selectTyped() {
    const typed = this.fields.map(({ value }) => value.replace(",", ".").replace(/\s|s\s*$/gi, ""));
    const [from, to] = [this.axis.start, this.end].map((edge, at) =>
      (typed[at] ? Number(typed[at]) * NS_PER_SECOND : edge));
    const fault = this.faultOf(from, to);

    byId("range-hint").textContent = fault ? `Not applied: ${fault}.` : "";
    if (fault) return false;
    this.isTyping = true;
    this.select(typed.some(Boolean) ? this.snapped(from, to) : null);
    this.isTyping = false;
    return true;
  }
}
