// The report's tables.
/* global SortableTable, UNATTRIBUTED, byId, element, percent, placeText, secondsText, stateBar,
   sumOf */
/* exported Lists */
"use strict";

const WAIT_STATES = ["barrier", "taskwait", "lock", "idle", "mpi"];

const secondsIn = (states, names) => sumOf(names.map((name) => states[name]));
const shareIn = (states, names) => secondsIn(states, names) / (sumOf(Object.values(states)) || 1);
const textColumn = (title, value) => ({ title, isText: true, value });
const secondsColumn = (title, key, help) =>
  ({ title, help, value: (row) => row[key], show: secondsText });
const countColumn = (title, key) =>
  ({ title, value: (row) => row[key], show: (count) => count.toLocaleString() });
const shareColumn = (title, value, help) =>
  ({ title, help, value, show: (share) => percent(share, 1) });
const waitingColumn = shareColumn("Waiting", ({ states }) => shareIn(states, WAIT_STATES));

class Lists {
  constructor(data, focuses, links) {
    const { regions, locks, functions } = data.report;

    this.data = data;
    this.links = links;
    byId("ranks").hidden = data.ranks.length < 2;
    this.draw("ranks", data.ranks, this.rankColumns(), "");
    this.draw("regions", regions, this.regionColumns(), "No parallel region was seen.");
    this.draw("constructs", focuses.constructs, this.constructColumns(), "No construct was seen.");
    this.draw("locks", locks, this.lockColumns(), "No thread was seen waiting for a lock.");
    this.draw("functions", functions, this.functionColumns(), "No function was seen.");
    if (functions.some((row) => row.function === "[unattributed]")) {
      byId("functions").append(element("p", { className: "quiet" }, UNATTRIBUTED));
    }
  }

  draw(name, rows, columns, textIfEmpty) {
    const numbered = rows.map((row, index) => ({ ...row, index }));

    if (rows.length) new SortableTable(byId(name), columns, numbered);
    else byId(name).append(element("p", { className: "quiet" }, textIfEmpty));
  }

  placeColumn(title, kind, placeOf = (row) => row) {
    return {
      ...textColumn(title, (row) => placeText(placeOf(row))),
      show: (text, row) => this.links.toGraph(text, `${kind}:${row.index}`, placeOf(row).function),
    };
  }

  sourceColumn(placeOf = (row) => row) {
    return {
      ...textColumn("Source", (row) => {
        const place = placeOf(row);
        return place ? this.links.sourceView.nameOf(place) : null;
      }),
      show: (name, row) => this.links.toSource(placeOf(row), `line ${placeOf(row).line}`),
    };
  }

  statesColumn() {
    return {
      ...textColumn("States", ({ states }) => shareIn(states, ["work"])),
      help: "Sorts by the share of work",
      show: (share, { states }) =>
        element("div", { className: "bar" }, ...stateBar(states, this.data.states)),
    };
  }

  wallColumns() {
    return [
      secondsColumn("Wall", "wall_s"),
      shareColumn("Share", (row) => row.wall_s / this.data.program_s, "Of the wall time"),
    ];
  }

  rankColumns() {
    const inStates = (title, names) =>
      ({ title, value: ({ states }) => secondsIn(states, names), show: secondsText });

    return [
      countColumn("Rank", "rank"),
      textColumn("Host", (row) => row.host),
      this.statesColumn(),
      inStates("Computing", ["work"]),
      inStates("In MPI calls", ["mpi"]),
      inStates("Waiting in OpenMP", WAIT_STATES.filter((name) => name !== "mpi")),
      secondsColumn("Serial", "serial_s", "Wall time with no region open, outside MPI"),
    ];
  }

  regionColumns() {
    return [
      this.placeColumn("Region", "region"),
      ...this.wallColumns(),
      countColumn("Calls", "calls"),
      this.statesColumn(),
      waitingColumn,
      secondsColumn("Lost", "potential_gain_s", "Waiting and runtime time, for each thread"),
      this.placeColumn("Most to blame", "culprit", (row) => row.blame[0]),
      this.sourceColumn(),
    ];
  }

  constructColumns() {
    return [
      this.placeColumn("Construct", "construct"),
      textColumn("Kind", (row) => row.kind),
      textColumn("Schedule",
        (row) => row.schedule && [row.schedule, row.chunk].filter(Boolean).join(",")),
      ...this.wallColumns(),
      secondsColumn("Wait", "wait_s", "Summed over the threads"),
      waitingColumn,
      this.sourceColumn(),
    ];
  }

  lockColumns() {
    const threadSeconds = sumOf(Object.values(this.data.report.states)) || 1;
    const ofWait = (title, key) =>
      shareColumn(title, (row) => (row.wait_s ? row[key] / row.wait_s : null), "Of its wait");

    return [
      {
        ...textColumn("Lock", (row) => row.name),
        show: (name, row) => this.links.toGraph(name, `lock:${row.index}`),
      },
      textColumn("Kind", (row) => row.kind),
      secondsColumn("Wait", "wait_s"),
      shareColumn("Share", (row) => row.wait_s / threadSeconds, "Of all thread time"),
      ofWait("Spinning", "spin_s"),
      ofWait("Sleeping", "sleep_s"),
      countColumn("Acquired", "acquisitions"),
      countColumn("Contended", "contended"),
      secondsColumn("Held", "hold_s"),
      this.placeColumn("Main holder", "holder", (row) => row.holders[0]),
      textColumn("Holder is", (row) => (row.inferred ? "inferred" : null)),
      this.placeColumn("Main waiter", "lock", (row) => row.waiters[0]),
      this.sourceColumn((row) => (!row.inferred && row.holders[0]) || row.waiters[0]),
    ];
  }

  functionColumns() {
    const work = this.data.report.states.work || 1;

    return [
      this.placeColumn("Function", "function"),
      secondsColumn("Self", "self_s", "Work in the function itself"),
      shareColumn("Of work", (row) => row.self_s / work),
      secondsColumn("Total", "total_s", "With the functions that it calls"),
      secondsColumn("Blame", "blame_s", "Other threads' waiting while it was the leaf"),
      this.sourceColumn(),
    ];
  }
}
