// The view that the reader has chosen. It lives in the page's address, so that Back and reload
// work, and a link to it can be passed on. Every value is text, and "" is the default.
/* exported Address */
"use strict";

const VIEW_KEYS = ["metric", "up", "focus", "zoom", "search", "range", "shown", "source"];
// Browsers refuse to change the address many times a second.
const SETTLE_MS = 200;

class Address {
  constructor() {
    this.listeners = [];
    this.timer = 0;
    this.view = Address.read();
    window.addEventListener("popstate", () => {
      clearTimeout(this.timer);
      this.timer = 0;
      this.show(Address.read());
    });
  }

  static read() {
    const fields = new URLSearchParams(location.hash.slice(1));
    return Object.fromEntries(VIEW_KEYS.map((key) => [key, fields.get(key) || ""]));
  }

  // Calls the listener now, and whenever one of the keys has changed.
  follow(keys, listener) {
    this.listeners.push({ keys, listener });
    listener(this.view);
  }

  show(view) {
    const before = this.view;
    this.view = view;
    for (const { keys, listener } of this.listeners) {
      if (keys.some((key) => view[key] !== before[key])) listener(view);
    }
  }

  write(method) {
    clearTimeout(this.timer);
    this.timer = 0;
    const fields = new URLSearchParams(Object.entries(this.view).filter(([, value]) => value));
    history[method](null, "", `#${fields}`);
  }

  // A step that Back undoes.
  go(change) {
    if (Object.keys(change).every((key) => change[key] === this.view[key])) return;
    if (this.timer) this.write("replaceState");
    this.show({ ...this.view, ...change });
    this.write("pushState");
  }

  // For changes that come in a stream, as from typing or a wheel.
  adjust(change) {
    this.show({ ...this.view, ...change });
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.write("replaceState"), SETTLE_MS);
  }
}
