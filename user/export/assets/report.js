// Puts the report together. html.c joins the scripts, and this one comes last.
/* global Address, FlameGraph, Focuses, Lanes, Links, Lists, PhaseLane, RangeFields, SourceView,
   Stacks, Summary, Timeline, byId, shortNames, unpack */
"use strict";

async function showReport() {
  const data = JSON.parse(byId("data").textContent);
  const stacks = new Stacks(data, await unpack(data.slices.entries));
  const lanes = new Lanes(data.timeline, data.states, await unpack(data.timeline.shares));
  const phases = new PhaseLane(data.phases, data.timeline.axis, await unpack(data.phases.shares));
  const address = new Address();
  const rangeFields = new RangeFields(data.slices.axis, address);
  const focuses = new Focuses(data, stacks);
  const links = new Links(address, focuses, new SourceView(data.source, address));

  for (const pair of Object.entries(data.short_names)) shortNames.set(...pair);
  new Summary(data, links).draw();
  new Lists(data, focuses, links);
  new FlameGraph(data, stacks, focuses, rangeFields, address);
  byId("timeline-section").hidden = !lanes.presentStates().length;
  new Timeline(data.timeline, lanes, phases, rangeFields, address);
  document.body.classList.add("ready");
}

showReport().catch((error) => {
  byId("failure").hidden = false;
  byId("failure").textContent = `This browser cannot show the report: ${error.message}`;
  throw error;
});
