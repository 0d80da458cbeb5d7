// Links from findings and tables to the flame graph and to the source view.
/* global byId, element */
/* exported Links */
"use strict";

class Links {
  constructor(address, focuses, sourceView) {
    this.address = address;
    this.focuses = focuses;
    this.sourceView = sourceView;
  }

  // Plain text, if the graph would have nothing to show. The figures are of the whole run, so a
  // range of time is cleared.
  toGraph(text, focus, wholeName = "") {
    if (!this.focuses.hasStacks(focus)) return element("span", { className: "place" }, text);
    return element("button", {
      className: "link place",
      title: `${wholeName}\nShow these stacks in the flame graph`.trim(),
      onclick: () => {
        const { metric } = this.focuses.named(focus);
        this.address.go({ focus, metric, zoom: "", search: "", range: "" });
        byId("flame").focus({ preventScroll: true });
        byId("flame-section").scrollIntoView();
      },
    }, text);
  }

  // Null if the source view lacks the place's file.
  toSource(place, text = "source") {
    const source = place && this.sourceView.nameOf(place);

    return source && element("button", {
      className: "link to-source",
      title: "Show this line in the source view",
      onclick: () => {
        this.address.go({ source });
        this.sourceView.bringIntoSight();
      },
    }, text);
  }
}
