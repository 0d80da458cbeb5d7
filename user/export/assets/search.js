/* exported labelMatcher */
"use strict";

// A test for labels, or null for an empty query. Labels are full of brackets, so a query is plain
// text unless it is written as /a regular expression/.
function labelMatcher(query) {
  if (!query) return null;
  const expression = /^\/(.+)\/$/.exec(query);
  if (expression) {
    try {
      const pattern = new RegExp(expression[1], "i");
      return (label) => pattern.test(label);
    } catch (notAnExpression) {
      return () => false;
    }
  }
  const text = query.toLowerCase();
  return (label) => label.toLowerCase().includes(text);
}
