// Searching and shortening the labels of frames, in the SVG and in the report.
/* exported fittedLabel, labelMatcher */
"use strict";

const CHARACTER_PIXELS = 6.8;

// Labels are full of brackets, so a query is plain text unless it is written as /a regular
// expression/. `matches` is null for an empty query, and for one that has a `hint` on its fault.
function labelMatcher(query) {
  const expression = /^\/(.+)\/$/.exec(query);
  const text = query.toLowerCase();

  if (!expression) return { matches: text ? (label) => label.toLowerCase().includes(text) : null };
  try {
    const pattern = new RegExp(expression[1], "i");
    return { matches: (label) => pattern.test(label) };
  } catch (error) {
    return { matches: null, hint: `Not a regular expression: ${error.message.split(": ").pop()}` };
  }
}

// `forms` go from the whole name down to the function's own, or are empty if it has only one.
function fittedLabel({ text, forms }, pixels) {
  return forms.find((form) => form.length * CHARACTER_PIXELS <= pixels) || forms.at(-1) || text;
}
