// The parts of the page that show the JSON of `ompbpf report`.
/* global NS_PER_SECOND, SortableTable, byId, duration, element, percent, swatch */
/* exported Summary */
"use strict";

const WAIT_STATES = ["barrier", "taskwait", "lock", "idle", "mpi"];
const BOUND_WORDS = { estimate: "about", at_least: "at least", at_most: "at most" };
const BLAMED_FINDINGS = ["serial", "imbalance", "lock", "mpi"];
const EFFICIENCIES = {
  parallel: "The product of the others",
  serialization: "Lowered by workers that have no region to work in",
  load_balance: "Lowered by waiting at barriers, for tasks and for locks",
  scheduling: "Lowered by time in the OpenMP runtime",
};
const MPI_EFFICIENCIES = {
  load_balance: "Lowered by ranks that have less work than the busiest",
  communication: "Lowered by the time that even the busiest rank spends in MPI",
};

const sumOf = (numbers) => numbers.reduce((sum, number) => sum + number, 0);
const secondsText = (seconds) => duration(seconds * NS_PER_SECOND);
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

function placeText(place) {
  if (!place || place.function === null) return null;
  if (!place.file) return place.function;
  return `${place.function} ${baseName(place.file)}${place.line ? `:${place.line}` : ""}`;
}

// As the flame graph has it; without a line, only its beginning.
function regionLabel(region) {
  const pragma = region.file && region.line ? `${baseName(region.file)}:${region.line}]` : "";
  return `${region.function} [parallel ${pragma}`;
}

// The end of its label, which a combined construct shares with its region.
function constructQuery({ file, line, address }) {
  return file && line ? ` ${baseName(file)}:${line}]` : `+${address}]`;
}

// Sets what is between `backquotes` as code.
function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? element("code", {}, part) : part));
}

function shareOf(states, names) {
  return sumOf(names.map((name) => states[name])) / (sumOf(Object.values(states)) || 1);
}

const secondsColumn = (title, key, help) =>
  ({ title, help, value: (row) => row[key], show: secondsText });
const countColumn = (title, key) =>
  ({ title, value: (row) => row[key], show: (count) => count.toLocaleString() });

class Summary {
  constructor(data, flameGraph) {
    this.data = data;
    this.report = data.report;
    this.flameGraph = flameGraph;
  }

  draw() {
    this.drawHeader();
    this.drawStates();
    this.drawEfficiency();
    this.drawFindings();
    this.drawTable("regions", this.regionColumns(), "No parallel region was seen.");
    this.drawTable("constructs", this.constructColumns(), "No construct was seen.",
      this.report.regions.flatMap((region) => region.constructs || [])
        .sort((left, right) => right.wall_s - left.wall_s));
    this.drawTable("locks", this.lockColumns(), "No thread was seen waiting for a lock.");
    this.drawTable("functions", this.functionColumns(), "No function was seen.");
    this.drawConditions();
  }

  drawHeader() {
    const { processes, samples } = this.report;
    const shown = this.data.process;
    const facts = [this.data.summary];

    if (processes.length > 1) facts.push(`${processes.length} processes`);
    if (shown.runtime) facts.push(`${shown.runtime}, states from ${shown.source}`);
    facts.push(`${percent(samples.complete_stacks, samples.total)} complete stacks`);
    if (samples.lost) facts.push(`${samples.lost.toLocaleString()} samples lost`);
    byId("program").textContent = this.data.program;
    byId("command").textContent = byId("command").title = shown.command || "";
    byId("summary").textContent = facts.join(" · ");
    byId("notes").append(...this.report.notes.map((note) => element("li", {}, ...withCode(note))));
  }

  drawConditions() {
    byId("conditions").hidden = !this.data.conditions.length;
    for (const [title, text] of this.data.conditions) {
      byId("conditions").lastChild.append(element("dt", {}, title), element("dd", {}, text));
    }
  }

  stateSegments(states) {
    const total = sumOf(Object.values(states));
    return this.data.states.filter(({ name }) => states[name] > 0).map(({ name, colour }) =>
      element("span", {
        title: `${name} ${percent(states[name], total)}`,
        style: { width: `${(100 * states[name]) / total}%`, background: colour },
      }));
  }

  drawStates() {
    const { states } = this.report;
    const total = sumOf(Object.values(states));

    byId("state-bar").append(...this.stateSegments(states));
    for (const { name, colour } of this.data.states.filter((state) => states[state.name] > 0)) {
      byId("state-list").append(element("li", { title: secondsText(states[name]) },
        swatch(colour), `${name} `, element("b", {}, percent(states[name], total))));
    }
  }

  drawEfficiency() {
    const { efficiency } = this.report;
    const draw = (name, help, value) => byId("efficiency").append(element("div", { title: help },
      element("dt", {}, name.replace("_", " ")),
      element("dd", {}, value === null ? "–" : percent(value, 1))));

    for (const [key, help] of Object.entries(EFFICIENCIES)) draw(key, help, efficiency[key]);
    if (efficiency.mpi && efficiency.mpi.load_balance === null) {
      draw("MPI", "Lowered by time in MPI", efficiency.mpi.parallel);
    } else if (efficiency.mpi) {
      for (const [key, help] of Object.entries(MPI_EFFICIENCIES)) {
        draw(`MPI ${key}`, help, efficiency.mpi[key]);
      }
    }
  }

  link(text, metric, query) {
    return element("button", {
      className: "link place",
      title: "Find in the flame graph",
      onclick: () => this.flameGraph.show(metric, query),
    }, text);
  }

  findingItem(finding) {
    const place = placeText(finding);
    const others = finding.places.slice(1).map(placeText).join(", ");
    const metric = BLAMED_FINDINGS.includes(finding.kind) ? "blame" : "time";

    return element("li", {},
      element("div", {},
        element("div", { className: "quiet" }, BOUND_WORDS[finding.bound]),
        element("div", { className: "gain" }, secondsText(finding.seconds))),
      element("div", {},
        element("span", { className: "kind" }, finding.kind),
        place ? this.link(place, metric, finding.function) : "",
        element("p", {}, ...withCode(finding.text)),
        others ? element("div", { className: "quiet" }, `Also at ${others}.`) : ""));
  }

  deadlockItem({ cycle }) {
    const inPlace = (words, place) => (placeText(place) ? ` ${words} ${placeText(place)}` : "");
    const steps = cycle.map((step) => element("p", {},
      `Thread ${step.tid} waits for `, this.link(step.name, "wait", `[lock ${step.name}]`),
      `${inPlace("in", step.waiting)}.`,
      step.holder_tid === null
        ? "" : ` Thread ${step.holder_tid} holds it${inPlace("since", step.acquired)}.`));

    return element("li", {},
      element("div", { className: "gain" }, "Deadlock"), element("div", {}, ...steps));
  }

  drawFindings() {
    const items = [
      ...this.report.deadlocks.map((deadlock) => this.deadlockItem(deadlock)),
      ...this.report.findings.filter((finding) => finding.kind !== "deadlock")
        .map((finding) => this.findingItem(finding)),
    ];
    const candidates = this.report.candidates.map((finding) => this.findingItem(finding));
    const none = element("li", { className: "none" }, this.data.some_threads
      ? "Findings are about whole teams. Export without --thread to see them."
      : "Nothing stands out. One recording cannot see work that grows because threads share " +
        "memory; ompbpf scale measures that.");
    byId("findings").append(...(items.length ? items : [none, ...candidates]));
  }

  placeColumn(title, placeOf, metric, queryOf = (place) => place.function) {
    return {
      title,
      isText: true,
      value: (row) => placeText(placeOf(row)),
      show: (text, row) => this.link(text, metric, queryOf(placeOf(row))),
    };
  }

  regionColumns() {
    return [
      this.placeColumn("Region", (row) => row, "time", regionLabel),
      secondsColumn("Wall", "wall_s"),
      countColumn("Calls", "calls"),
      {
        title: "States",
        help: "Sorts by the share of work",
        isText: true,
        value: ({ states }) => shareOf(states, ["work"]),
        show: (share, { states }) =>
          element("div", { className: "bar" }, ...this.stateSegments(states)),
      },
      {
        title: "Waiting",
        value: ({ states }) => shareOf(states, WAIT_STATES),
        show: (share) => percent(share, 1),
      },
      secondsColumn("To gain", "potential_gain_s", "Waiting and runtime time, for each thread"),
      this.placeColumn("Most to blame", (row) => row.blame[0], "blame"),
    ];
  }

  constructColumns() {
    return [
      this.placeColumn("Construct", (row) => row, "wait", constructQuery),
      { title: "Kind", isText: true, value: (row) => row.kind },
      {
        title: "Schedule",
        isText: true,
        value: (row) => row.schedule && [row.schedule, row.chunk].filter(Boolean).join(","),
      },
      secondsColumn("Wall", "wall_s"),
      secondsColumn("Wait", "wait_s", "Summed over the threads"),
      {
        title: "Waiting",
        value: ({ states }) => shareOf(states, WAIT_STATES),
        show: (share) => percent(share, 1),
      },
    ];
  }

  lockColumns() {
    return [
      {
        title: "Lock",
        isText: true,
        value: (row) => row.name,
        show: (name) => this.link(name, "wait", `[lock ${name}]`),
      },
      { title: "Kind", isText: true, value: (row) => row.kind },
      secondsColumn("Wait", "wait_s"),
      secondsColumn("Spinning", "spin_s"),
      secondsColumn("Sleeping", "sleep_s"),
      countColumn("Acquired", "acquisitions"),
      countColumn("Contended", "contended"),
      secondsColumn("Held", "hold_s"),
      this.placeColumn("Main holder", (row) => row.holders[0], "blame"),
      { title: "Holder is", isText: true, value: (row) => (row.inferred ? "inferred" : null) },
      this.placeColumn("Main waiter", (row) => row.waiters[0], "wait"),
    ];
  }

  functionColumns() {
    return [
      this.placeColumn("Function", (row) => row, "time"),
      secondsColumn("Self", "self_s", "Work in the function itself"),
      secondsColumn("Total", "total_s", "With the functions that it calls"),
      secondsColumn("Blame", "blame_s", "Other threads' waiting while it was the leaf"),
    ];
  }

  drawTable(name, columns, textIfEmpty, rows = this.report[name]) {
    if (rows.length) new SortableTable(byId(name), columns, rows);
    else byId(name).append(element("p", { className: "quiet" }, textIfEmpty));
  }
}
