// The timeline's picture: a lane for each thread, with each pixel column split among the states.
// Running sums make a column cost the same however much time it covers.
/* global clamp */
/* exported Lanes */
"use strict";

const FULL_SHARE = 255;
const GOLDEN_RATIO = 0.618034;

class Lanes {
  constructor(timeline, states, shares) {
    this.axis = timeline.axis;
    this.count = timeline.threads.length;
    this.states = states;
    this.laneSize = (this.axis.count + 1) * states.length;
    this.sums = this.runningSums(new Uint8Array(shares));
  }

  runningSums(shares) {
    const stride = this.states.length;
    const sums = new Uint32Array(this.count * this.laneSize);
    for (let lane = 0, from = 0; lane < this.count; lane++) {
      const end = (lane + 1) * this.laneSize;
      for (let at = lane * this.laneSize + stride; at < end; at++) {
        sums[at] = sums[at - stride] + shares[from++];
      }
    }
    return sums;
  }

  // The states that any thread was ever in.
  presentStates() {
    return this.states.filter((state, index) => {
      for (let lane = 1; lane <= this.count; lane++) {
        if (this.sums[lane * this.laneSize - this.states.length + index]) return true;
      }
      return false;
    });
  }

  // The bins for a stretch of time: at least one, and each bin for just one of a row of stretches.
  binsOf(from, to) {
    const { start, step, count } = this.axis;
    const first = clamp(Math.floor((from - start) / step), 0, count - 1);
    return [first, clamp(Math.floor((to - start) / step), first + 1, count)];
  }

  // From 0 to 1.
  share(lane, [first, end], state) {
    const at = lane * this.laneSize + state;
    const stride = this.states.length;
    return (this.sums[at + end * stride] - this.sums[at + first * stride]) /
      ((end - first) * FULL_SHARE);
  }

  // As the words of an ImageData. With a state picked, the others fade.
  pixelColours(picked) {
    return this.states.map((state) => {
      const rgb = [1, 3, 5].map((at) => parseInt(state.colour.slice(at, at + 2), 16));
      const alpha = picked && state !== picked ? 28 : 255;
      return new Uint32Array(new Uint8Array([...rgb, alpha]).buffer)[0];
    });
  }

  draw(canvas, view, lanePixels, picked) {
    const { width, height } = canvas;
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const colours = this.pixelColours(picked);
    const filled = lanePixels - (lanePixels >= 6 ? Math.ceil(lanePixels / 12) : 0);
    const columnNs = (view.to - view.from) / width;

    for (let x = 0; x < width; x++) {
      const bins = this.binsOf(view.from + x * columnNs, view.from + (x + 1) * columnNs);
      // Thin lanes round differently in each column, so that a small share still shows.
      const rounding = filled < 8 ? 0.01 + 0.98 * ((x * GOLDEN_RATIO) % 1) : 0.5;
      for (let lane = 0; lane < this.count; lane++) {
        const bottom = lane * lanePixels + filled - 1;
        for (let state = 0, sum = 0, y = 0; state < colours.length; state++) {
          sum += this.share(lane, bins, state);
          for (const top = Math.floor(sum * filled + rounding); y < top; y++) {
            pixels[(bottom - y) * width + x] = colours[state];
          }
        }
      }
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
  }
}
