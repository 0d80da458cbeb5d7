// Puts the report together. html.c joins the scripts, and this one comes last.
/* global FlameGraph, Lanes, Stacks, Summary, Timeline, byId, unpack */
"use strict";

async function showReport() {
  const data = JSON.parse(byId("data").textContent);
  const stacks = new Stacks(data, await unpack(data.slices.entries));
  const lanes = new Lanes(data.timeline, data.states, await unpack(data.timeline.shares));
  const flameGraph = new FlameGraph(stacks, data.metrics, data.metric);

  new Summary(data, flameGraph).draw();
  if (lanes.presentStates().length) {
    new Timeline(data.timeline, lanes, data.slices.axis, (range) => flameGraph.change({ range }));
  } else {
    byId("timeline-section").hidden = true;
  }
  document.body.classList.add("ready");
}

showReport().catch((error) => {
  byId("failure").hidden = false;
  byId("failure").textContent = `This browser cannot show the report: ${error.message}`;
  throw error;
});
