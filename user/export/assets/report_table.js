// A table that sorts by any column.
/* global element */
/* exported SortableTable */
"use strict";

const MAX_TABLE_ROWS = 500;

class SortableTable {
  // A column has a title, value(row) to sort by, and perhaps show(value, row) and isText. A value
  // of null is unknown: it sorts last, and a column that has no other is left out.
  constructor(parent, columns, rows) {
    this.columns = columns.filter((column) => rows.some((row) => column.value(row) !== null));
    this.rows = rows.slice();
    this.headings = this.columns.map((column) => this.heading(column));
    this.body = element("tbody");
    const head = element("thead", {}, element("tr", {}, ...this.headings));
    parent.append(element("div", { className: "scroller" }, element("table", {}, head, this.body)));
    if (rows.length > MAX_TABLE_ROWS) {
      parent.append(element("p", { className: "quiet" },
        `The first ${MAX_TABLE_ROWS} of ${rows.length}, in the chosen order.`));
    }
    this.draw();
  }

  heading(column) {
    const heading = element("th", { className: column.isText ? "" : "number" },
      element("button", { title: column.help || "" }, column.title));
    heading.onclick = () => this.sortBy(column, heading);
    return heading;
  }

  sortBy(column, heading) {
    const before = heading.getAttribute("aria-sort");
    const ascends = before ? before === "descending" : Boolean(column.isText);

    for (const each of this.headings) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascends ? "ascending" : "descending");
    this.rows.sort((leftRow, rightRow) => {
      const [left, right] = [column.value(leftRow), column.value(rightRow)];
      if (left === null || right === null) return (left === null) - (right === null);
      return (ascends ? 1 : -1) * ((left > right) - (left < right));
    });
    this.draw();
  }

  cell({ value, show = String, isText }, row) {
    return element("td", { className: isText ? "" : "number" },
      value(row) === null ? "–" : show(value(row), row));
  }

  draw() {
    this.body.replaceChildren(...this.rows.slice(0, MAX_TABLE_ROWS).map((row) =>
      element("tr", {}, ...this.columns.map((column) => this.cell(column, row)))));
  }
}
