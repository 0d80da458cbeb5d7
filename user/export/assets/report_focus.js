// What a link in a finding or a table shows of the flame graph: exactly the stacks that its figure
// was made of. A focus is named "KIND:ROW", and has a title, a metric and a test for paths.
/* global placeText */
/* exported Focuses */
"use strict";

class Focuses {
  constructor(data, stacks) {
    this.data = data;
    this.stacks = stacks;
    this.findings = data.report.findings.length ? data.report.findings : data.report.candidates;
    this.constructs = data.region_ids.flatMap((ids, at) => ids.constructs.map((id, index) =>
      ({ ...data.report.regions[at].constructs[index], region: ids.id, id })));
    this.constructs.sort((left, right) => right.wall_s - left.wall_s);
  }

  // Null if there is none of that name, as in an address that was made for another page.
  named(name) {
    const [kind, number] = name.split(":");
    const { regions, locks, functions } = this.data.report;
    const kinds = new Map([
      ["finding", [this.findings, this.ofFinding]],
      ["region", [regions, this.ofRegion]],
      ["culprit", [regions, this.ofCulprit]],
      ["construct", [this.constructs, this.ofConstruct]],
      ["lock", [locks, this.ofLock]],
      ["holder", [locks, this.ofHolder]],
      ["function", [functions, this.ofFunction]],
    ]);
    const [rows, make] = kinds.get(kind) || [[]];
    const index = parseInt(number, 10);

    return rows[index] ? make.call(this, rows[index], index) : null;
  }

  hasStacks(name) {
    const focus = this.named(name);
    if (!focus) return false;
    // A search through every stack for each of many functions would take long.
    if (focus.isCertain) return true;
    const { bit } = this.data.metrics.find((metric) => metric.name === focus.metric);
    return this.data.paths.metrics.some((metrics, path) => metrics & bit && focus.has(path));
  }

  ofFinding(finding, index) {
    return {
      title: `the ${finding.kind} finding${finding.function ? ` at ${placeText(finding)}` : ""}`,
      metric: this.data.blame_findings & (2 ** index) ? "blame" : "time",
      has: (path) => this.data.paths.findings[path] & (2 ** index),
      marks: (label) => label.function === finding.function,
    };
  }

  ofRegion(region, index) {
    return {
      title: `the region ${placeText(region)}`,
      metric: "time",
      has: (path) => this.data.paths.region[path] === this.data.region_ids[index].id,
      marks: (label) => label.function === region.function && label.text.includes("[parallel"),
    };
  }

  ofCulprit(region, index) {
    const inRegion = this.ofRegion(region, index);
    const [culprit] = region.blame;
    const marks = (label) => label.function === culprit.function;

    return culprit && {
      title: `${placeText({ function: culprit.function })}, as blamed in ${inRegion.title}`,
      metric: "blame",
      has: (path) => inRegion.has(path) && this.stacks.labelsOf(path).some(marks),
      marks,
    };
  }

  ofConstruct(construct) {
    const { paths } = this.data;

    return {
      title: `the ${construct.kind} ${placeText(construct)}`,
      metric: "time",
      has: (path) => paths.region[path] === construct.region &&
        (paths.construct[path] || paths.region[path]) === construct.id,
      marks: (label) => label.function === construct.function && label.line === construct.line,
    };
  }

  ofLock({ name }) {
    return {
      title: `the waiters for ${name}`,
      metric: "wait",
      has: (path) => this.data.paths.lock[path] === name,
      marks: (label) => label.text === `[lock ${name}]`,
    };
  }

  ofHolder(lock) {
    return {
      ...this.ofLock(lock),
      title: `the holders of ${lock.name}`,
      metric: "blame",
      marks: (label) => lock.holders.some((holder) => holder.function === label.function),
    };
  }

  ofFunction(row) {
    const marks = (label) => label.function === row.function;

    return {
      title: placeText(row),
      metric: row.total_s > 0 || row.self_s > 0 ? "time" : "blame",
      isCertain: row.total_s > 0,
      has: (path) => this.stacks.labelsOf(path).some(marks),
      marks,
    };
  }
}
