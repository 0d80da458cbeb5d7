// The stacks behind the flame graph. html_stacks.h describes the data.
/* exported Stacks */
"use strict";

// A node of a tree that is built only as far as it is drawn. It holds the paths through it.
class CallNode {
  constructor(tree, parent, label) {
    this.tree = tree;
    this.parent = parent;
    this.label = label;
    this.depth = parent ? parent.depth + 1 : 0;
    this.paths = [];
    this.total = 0;
    this.knownChildren = null;
  }

  add(path) {
    this.paths.push(path);
    this.total += this.tree.amounts[path];
  }

  // Largest first.
  get children() {
    if (this.knownChildren) return this.knownChildren;
    const byLabel = new Map();
    for (const path of this.paths) {
      const label = this.tree.labelAt(path, this.depth);
      if (!label) continue;
      if (!byLabel.has(label)) byLabel.set(label, new CallNode(this.tree, this, label));
      byLabel.get(label).add(path);
    }
    this.knownChildren = [...byLabel.values()].sort((left, right) => right.total - left.total);
    return this.knownChildren;
  }
}

class Stacks {
  constructor(data, sliceEntries) {
    this.labels = data.labels.map((label, index) => ({ ...label, index }));
    this.nodes = data.nodes;
    this.paths = data.paths;
    this.axis = data.slices.axis;
    this.entries = new Uint32Array(sliceEntries);
    this.labelsOfNode = [];
  }

  // Leaf first.
  labelsOf(path) {
    const leaf = this.paths.node[path];
    if (!this.labelsOfNode[leaf]) {
      const labels = [];
      for (let node = leaf; node; node = this.nodes.parent[node]) {
        labels.push(this.labels[this.nodes.label[node]]);
      }
      this.labelsOfNode[leaf] = labels;
    }
    return this.labelsOfNode[leaf];
  }

  // Each path's amount in a range that begins and ends between slices, or in all if it is null.
  amountsIn(range) {
    if (!range) return this.paths.total;
    const first = Math.round((range.from - this.axis.start) / this.axis.step);
    const end = Math.round((range.to - this.axis.start) / this.axis.step);
    const amounts = new Float64Array(this.paths.total.length);
    const words = this.entries;
    // An entry is four words: slice, path, and the amount's low and high halves.
    for (let at = 0; at < words.length; at += 4) {
      if (words[at] >= first && words[at] < end) {
        amounts[words[at + 1]] += words[at + 2] + words[at + 3] * 2 ** 32;
      }
    }
    return amounts;
  }

  // Returns the root. `whole` is the amount of the metric, in and out of the focus.
  tree(metric, range, isBottomUp, focus) {
    const amounts = this.amountsIn(range);
    const labelAt = (path, depth) => {
      const labels = this.labelsOf(path);
      return labels[isBottomUp ? depth : labels.length - 1 - depth];
    };
    const root = new CallNode({ amounts, labelAt }, null, this.labels[0]);
    root.whole = 0;
    this.paths.metrics.forEach((metrics, path) => {
      if (!(metrics & metric.bit && amounts[path] > 0)) return;
      root.whole += amounts[path];
      if (!focus || focus.has(path)) root.add(path);
    });
    return root;
  }

  // The amount of the paths through node that have one of a set of labels.
  amountWith(node, labels) {
    return node.paths
      .filter((path) => this.labelsOf(path).some((label) => labels.has(label)))
      .reduce((sum, path) => sum + node.tree.amounts[path], 0);
  }
}
