// The head of the page: states, efficiency, the ledger, findings and the run's conditions.
/* global byId, element, percent, placeText, secondsText, stateBar, sumOf, swatch, withCode */
/* exported Summary */
"use strict";

const MAX_PLACES = 8;
const NEGLIGIBLE_SHARE = 0.002;
const BOUND_WORDS = { estimate: "about", at_least: "at least", at_most: "at most" };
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

class Summary {
  constructor(data, links) {
    this.data = data;
    this.report = data.report;
    this.links = links;
  }

  draw() {
    this.drawHeader();
    this.drawStates();
    this.drawEfficiency();
    this.drawLedger();
    this.drawProjection();
    this.drawFindings();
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

  drawStates() {
    const states = this.data.main_states;
    const total = sumOf(Object.values(states));
    const others = sumOf(Object.values(this.report.states)) - total;

    byId("state-bar").append(...stateBar(states, this.data.states));
    for (const { name, colour } of this.data.states.filter((state) => states[state.name] > 0)) {
      byId("state-list").append(element("li", { title: secondsText(states[name]) },
        swatch(colour), `${name} `, element("b", {}, percent(states[name], total))));
    }
    if (others > NEGLIGIBLE_SHARE * total) {
      byId("state-list").append(element("li", {}, `Other threads add ${secondsText(others)}`));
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

  drawLedger() {
    const { losses, useful_s: useful, wall_s: wall } = this.report;

    byId("ledger").hidden = !losses;
    if (!losses) return;
    const isSmall = ({ seconds }) => seconds < NEGLIGIBLE_SHARE * wall;
    const rows = [
      { kind: "useful work", seconds: useful },
      ...losses.filter((loss) => !isSmall(loss)),
      { kind: "smaller losses", seconds: sumOf(losses.filter(isSmall).map((row) => row.seconds)) },
    ];
    byId("ledger").querySelector("tbody").append(...rows.filter(({ seconds }) => seconds > 0)
      .map(({ kind, seconds }) => element("tr", {},
        element("td", {}, kind),
        element("td", { className: "number" }, secondsText(seconds)),
        element("td", { className: "number" }, percent(seconds, wall)),
        element("td", {}, element("div", {
          className: kind === "useful work" ? "useful" : "loss",
          style: { width: `${(100 * seconds) / wall}%` },
        })))));
  }

  drawProjection() {
    const runs = (this.data.projects && this.report.projection) || [];
    const row = (title, show) => element("tr", {}, element("td", {}, title),
      ...runs.map((run) => element("td", { className: "number" }, show(run))));

    byId("projection").hidden = !runs.length;
    byId("projection").querySelector("tbody").append(
      row("threads", (run) => run.threads),
      row("wall", (run) => secondsText(run.best_wall_s)),
      row("speed-up", (run) => (this.report.wall_s / run.best_wall_s).toFixed(1)));
  }

  findingItem(finding, index) {
    const share = Math.round((100 * finding.seconds) / this.data.findings_wall_s);
    const more = finding.places.length - MAX_PLACES;
    const rest = more > 0 ? ` and ${more} more.` : ".";
    const others = finding.places.slice(1, MAX_PLACES).flatMap((place, at) =>
      [at ? ", " : "Also at ", this.links.toSource(place, placeText(place)) || placeText(place)]);

    return element("li", {},
      element("div", {},
        element("div", { className: "quiet" }, `gain ${BOUND_WORDS[finding.bound]}`),
        element("div", { className: "gain" }, secondsText(finding.seconds)),
        element("div", { className: "quiet share" }, `${share}% of the run`)),
      element("div", {},
        element("span", { className: "kind" }, finding.kind),
        this.links.toGraph(placeText(finding) || "the whole run", `finding:${index}`),
        this.links.toSource(finding) || "",
        element("p", {}, ...withCode(finding.text)),
        others.length ? element("div", { className: "quiet" }, ...others, rest) : ""));
  }

  deadlockItem({ cycle }) {
    const inPlace = (words, place) => (placeText(place)
      ? [` ${words} `, this.links.toSource(place, placeText(place)) || placeText(place)]
      : []);
    const rowOf = (name) => this.report.locks.findIndex((lock) => lock.name === name);
    const steps = cycle.map((step) => element("p", {},
      `Thread ${step.tid} waits for `, this.links.toGraph(step.name, `lock:${rowOf(step.name)}`),
      ...inPlace("in", step.waiting), ".",
      ...step.holder_tid === null
        ? [] : [` Thread ${step.holder_tid} holds it`, ...inPlace("since", step.acquired), "."]));

    return element("li", {},
      element("div", { className: "gain" }, "Deadlock"), element("div", {}, ...steps));
  }

  drawFindings() {
    const itemsOf = (findings) => findings.flatMap((finding, index) =>
      (finding.kind === "deadlock" ? [] : [this.findingItem(finding, index)]));
    const items = [
      ...this.report.deadlocks.map((deadlock) => this.deadlockItem(deadlock)),
      ...itemsOf(this.report.findings),
    ];
    const none = element("li", { className: "none" }, this.data.some_threads
      ? "Findings are about whole teams. Export without --thread to see them."
      : "Nothing stands out. One recording cannot see work that grows because threads share " +
        "memory; ompbpf scale measures that.");
    byId("findings").append(...(items.length ? items : [none, ...itemsOf(this.report.candidates)]));
  }
}
