// Sums the chosen samples into a tree of functions. Nothing here touches the page.
//
// An amount is kept for each side: there is one side, or two in a comparison, before and after.
/* exported OWN_CODE, callTree, sumSamples, StackSums */

const OWN_CODE = 0;
const IMPORT_CODE = 2;

/**
 * The tree of functions that the contexts make, and where each context's amount goes.
 *
 * Hidden imports are left out with all that they call. A hidden library's amount goes to the
 * user's function that called it, or else to the outermost function of its stack.
 */
function callTree({ functions, frames, contexts }, { hideImports, hideLibraries }) {
  const length = contexts.parent.length;
  const owner = new Int32Array(length).fill(-1); // the context that gets the amount, or -1
  const caller = new Int32Array(length).fill(-1); // of a context that is shown
  const nodeOf = new Int32Array(length).fill(-1);
  const nodes = { parent: [], function: [], children: [], roots: [] };
  const known = new Map();
  const functionOf = (context) => frames.function[contexts.frame[context]];
  const isHidden = (context) => hideLibraries && functions.kind[functionOf(context)] !== OWN_CODE;

  for (let context = 0; context < length; context++) {
    const parent = contexts.parent[context];
    const called = functionOf(context);
    if (parent >= 0 && owner[parent] < 0) continue;
    if (hideImports && functions.kind[called] === IMPORT_CODE) continue;
    const isSameImport = functions.kind[called] === IMPORT_CODE && called === functionOf(parent);
    if (parent >= 0 && (isHidden(context) || isSameImport)) {
      owner[context] = owner[parent];
      continue;
    }
    owner[context] = context;
    if (parent >= 0 && !isHidden(owner[parent])) caller[context] = owner[parent];
    const above = caller[context] < 0 ? -1 : nodeOf[caller[context]];
    const key = (above + 1) * functions.kind.length + called;
    if (!known.has(key)) {
      known.set(key, nodes.parent.length);
      (above < 0 ? nodes.roots : nodes.children[above]).push(nodes.parent.length);
      nodes.parent.push(above);
      nodes.function.push(called);
      nodes.children.push([]);
    }
    nodeOf[context] = known.get(key);
  }
  return { owner, caller, nodeOf, nodes, frameOf: contexts.frame, functionOf };
}

/**
 * The chosen samples' sum of a column, for each side and context. A negative value counts as
 * zero, so that memory which is freed cancels none that was taken. The time in which threads only
 * waited for others counts where it is evidence, and else is summed as `waited`, for each side.
 */
function sumSamples({ samples, contexts, rankStep }, column, choice) {
  const { context, rank, start, end, side, evidence } = samples;
  const values = samples[column];
  const bit = choice.finding === null || choice.finding > 31 ? 0 : 1 << choice.finding;
  const isEvidence = Boolean(bit && evidence?.some((mask) => mask & bit));
  const sides = Array.from({ length: side ? 2 : 1 }, () => new Float64Array(contexts.frame.length));
  const waits = column === "seconds" ? samples.waited : null;
  const waited = sides.map(() => 0);
  for (let i = 0; i < values.length; i++) {
    const wait = waits?.[i] ?? 0;
    if (!(values[i] + wait > 0) || (isEvidence && !(evidence[i] & bit))) continue;
    const share = choice.shareOf(start?.[i], end?.[i], rank[i], rankStep);
    sides[side ? side[i] : 0][context[i]] += share * (values[i] + (isEvidence ? wait : 0));
    if (!isEvidence) waited[side ? side[i] : 0] += share * wait;
  }
  return { sides, isEvidence, waited };
}

/** The amounts added up at their targets. A target of -1 drops the amount. */
function gatherAt(targets, amounts, length) {
  const sums = new Float64Array(length);
  for (let i = 0; i < targets.length; i++) if (targets[i] >= 0) sums[targets[i]] += amounts[i];
  return sums;
}

/** Each amount plus those below it, in a tree that lists parents first. */
function withDescendants(parent, own) {
  const total = own.slice();
  for (let i = parent.length - 1; i >= 0; i--) if (parent[i] >= 0) total[parent[i]] += total[i];
  return total;
}

/**
 * A tree's amounts by key, as rows of {key, own, total}. A key of -1 is skipped. Where a key
 * recurs in one stack, only the outermost counts towards `total`.
 */
function sumByKey(parent, { own, total }, keyOf) {
  const keys = Int32Array.from(parent, (_, i) => keyOf(i));
  const keyedAbove = new Int32Array(parent.length);
  const rows = new Map();
  for (let i = 0; i < parent.length; i++) {
    const key = keys[i];
    keyedAbove[i] = parent[i] < 0 || keys[parent[i]] >= 0 ? parent[i] : keyedAbove[parent[i]];
    if (key < 0 || !total.some((side) => side[i] > 0)) continue;
    let outer = keyedAbove[i];
    while (outer >= 0 && keys[outer] !== key) outer = keyedAbove[outer];
    if (!rows.has(key)) rows.set(key, { key, own: own.map(() => 0), total: own.map(() => 0) });
    const row = rows.get(key);
    for (let side = 0; side < own.length; side++) {
      row.own[side] += own[side][i];
      if (outer < 0) row.total[side] += total[side][i];
    }
  }
  return [...rows.values()];
}

/** The amounts of `sumSamples` on a tree of `callTree`. */
class StackSums {
  constructor(tree, sides) {
    const { owner, caller, nodeOf, nodes } = tree;
    const inclusive = (parent, own) => ({ own, total: own.map((s) => withDescendants(parent, s)) });
    const ofContexts = sides.map((side) => gatherAt(owner, side, owner.length));
    const ofNodes = ofContexts.map((side) => gatherAt(nodeOf, side, nodes.parent.length));
    this.tree = tree;
    this.ofContexts = inclusive(caller, ofContexts);
    this.ofNodes = inclusive(nodes.parent, ofNodes);
    // The larger side sets the width, so that a comparison shows what is gone and what is new.
    this.ownWidth = ofNodes[0].map((first, node) => Math.max(first, ofNodes.at(-1)[node]));
    this.width = withDescendants(nodes.parent, this.ownWidth);
    this.whole = this.sumOwn(() => true);
    this.hidden = sides.map((side) =>
      side.reduce((sum, v, i) => (owner[i] < 0 ? sum + v : sum), 0),
    );
  }

  sumOwn(isCounted) {
    const add = (sum, amount, node) => (isCounted(node) ? sum + amount : sum);
    return this.ofNodes.own.map((side) => side.reduce(add, 0));
  }

  /** The amount of the stacks that hold a function for which `isMatch[function]` is true. */
  matching(isMatch) {
    const { nodes } = this.tree;
    const holds = [];
    nodes.parent.forEach((parent, node) => {
      holds.push(isMatch[nodes.function[node]] || (parent >= 0 && holds[parent]));
    });
    return this.sumOwn((node) => holds[node]);
  }

  functions() {
    const { nodes } = this.tree;
    return sumByKey(nodes.parent, this.ofNodes, (node) => nodes.function[node]);
  }

  /** What a function took, by the function that called it. */
  callers(chosen) {
    const { parent, function: called } = this.tree.nodes;
    const keyOf = (node) => (called[node] === chosen ? (called[parent[node]] ?? -1) : -1);
    return sumByKey(parent, this.ofNodes, keyOf);
  }

  callees(chosen) {
    const { parent, function: called } = this.tree.nodes;
    const keyOf = (node) => (called[parent[node]] === chosen ? called[node] : -1);
    return sumByKey(parent, this.ofNodes, keyOf);
  }

  /** What a function took, by its frame, which is one source line. */
  lines(chosen) {
    const { caller, frameOf, functionOf } = this.tree;
    const keyOf = (context) => (functionOf(context) === chosen ? frameOf[context] : -1);
    return sumByKey(caller, this.ofContexts, keyOf);
  }

  /**
   * The box of a flame graph that stands for everything. A box is {function, width, total,
   * branches()}. Branches are made on demand, as a whole inverted tree has millions.
   */
  rootBox(isInverted) {
    const { roots, parent } = this.tree.nodes;
    const leaves = [...parent.keys()].filter((node) => this.ownWidth[node] > 0);
    return {
      function: -1,
      width: roots.reduce((sum, node) => sum + this.width[node], 0),
      total: this.whole,
      branches: () => (isInverted ? this.callerBoxes(leaves, leaves) : this.calleeBoxes(roots)),
    };
  }

  calleeBoxes(children) {
    const { nodes } = this.tree;
    const box = (node) => ({
      function: nodes.function[node],
      width: this.width[node],
      total: this.ofNodes.total.map((side) => side[node]),
      branches: () => this.calleeBoxes(nodes.children[node]),
    });
    return children.filter((node) => this.width[node] > 0).map(box);
  }

  /** A box for each function among `reached`, the nodes that the walks up from `leaves` are at. */
  callerBoxes(leaves, reached) {
    const { nodes } = this.tree;
    const { own } = this.ofNodes;
    const boxes = new Map();
    for (let i = 0; i < leaves.length; i++) {
      if (reached[i] < 0) continue;
      const called = nodes.function[reached[i]];
      let box = boxes.get(called);
      if (!box) {
        box = { function: called, width: 0, total: own.map(() => 0), leaves: [], next: [] };
        box.branches = () => this.callerBoxes(box.leaves, box.next);
        boxes.set(called, box);
      }
      box.leaves.push(leaves[i]);
      box.next.push(nodes.parent[reached[i]]);
      box.width += this.ownWidth[leaves[i]];
      for (let side = 0; side < own.length; side++) box.total[side] += own[side][leaves[i]];
    }
    return [...boxes.values()];
  }
}
