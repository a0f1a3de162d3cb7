// The flame graph, its controls, and the sentence that says what it shows.
/* global Bokeh, OWN_CODE, StackSums, callTree, count, element, functionLabel, functionPlace,
   functionTables, percent, seconds, signed, size, sumSamples */
/* exported flameView */

// By the samples' column. `more` and `less` are the words for a change.
const FLAME_METRICS = {
  seconds: { title: "Time", format: seconds, more: "slower", less: "faster" },
  cpu: { title: "CPU time", format: seconds, more: "more", less: "less" },
  growth: { title: "Memory taken", format: size, more: "more", less: "less" },
  read: { title: "Bytes read", format: size, more: "more", less: "less" },
  written: { title: "Bytes written", format: size, more: "more", less: "less" },
};
// What stands in for the time of folded stacks whose unit is unknown.
const FLAME_COUNT = { title: "Count", format: (value) => count(value), more: "more", less: "less" };
const FLAME_ROW = 20; // pixels
const FLAME_LEVELS = 60; // that are drawn below the box that is zoomed to
const FLAME_IN_VIEW = 24; // levels
const FLAME_FONT = { size: "12px", family: "sans-serif" };
const FLAME_HUES = ["#8fd0b8", "#ddcc77", "#d9a5c3", "#a5c8e8", "#f0b98d", "#b9d78a", "#bdb2e0"];
const FLAME_GREYS = { 1: "#c4c4c4", 2: "#dcdcdc", 3: "#9a9a9a" }; // by the function's kind
const FLAME_PLAIN = "#ececec";
const FLAME_MATCH = "#f0c800";
// From all gone, over no change, to all new.
const CHANGE_COLORS = [
  "#2166ac",
  "#67a9cf",
  "#c5dfee",
  FLAME_PLAIN,
  "#fbd0b8",
  "#ef8a62",
  "#b2182b",
];
const CHANGE_STEPS = [0.05, 0.25, 0.6]; // of the larger side

/** Each function's colour: that of the timeline, or else a grey or a hue of its own. */
function functionColors({ code: { functions, chart }, regions }) {
  const ofRegion = new Map(regions?.names.map((name, index) => [name, regions.colors[index]]));
  const ofStep = new Map();
  chart?.steps.label.forEach((label, step) => {
    const key = `${label}\n${chart.steps.file[step]}`;
    if (!ofStep.has(key)) ofStep.set(key, chart.steps.color[step]);
  });
  let hues = 0;
  return Array.from(functions.kind, (kind, index) => {
    const color = ofStep.get(
      `${functionLabel(functions, index)}\n${functionPlace(functions, index)}`,
    );
    if (color || kind !== OWN_CODE) return color ?? FLAME_GREYS[kind];
    return ofRegion.get(functions.name[index]) ?? FLAME_HUES[hues++ % FLAME_HUES.length];
  });
}

function changeColor([before, after]) {
  const change = (after - before) / Math.max(before, after);
  const strength = CHANGE_STEPS.filter((step) => Math.abs(change) >= step).length;
  return CHANGE_COLORS[CHANGE_STEPS.length + (change > 0 ? strength : -strength)];
}

/** Black or white, whichever reads better on a colour such as "#0072b2". */
function flameInk(color) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue < 115 ? "#ffffff" : "#000000";
}

/**
 * The boxes that are wide enough to see, each with its `level`, `above`, and `left` and `right`
 * from 0 to 1. `path` lists the functions down to the box that fills the width.
 */
function placeBoxes(root, path, pixels) {
  const boxes = [Object.assign(root, { level: 0, left: 0, right: 1 })];
  for (const wanted of path) {
    const above = boxes.at(-1);
    const box = above.branches().find((branch) => branch.function === wanted);
    if (!box) break;
    boxes.push(Object.assign(box, { level: above.level + 1, left: 0, right: 1, above }));
  }
  const zoomed = boxes.at(-1);
  for (let i = zoomed.level; i < boxes.length; i++) {
    const above = boxes[i];
    if (above.level === zoomed.level + FLAME_LEVELS) return { boxes, zoomed, isCut: true };
    const isVisible = (box) => (box.width / zoomed.width) * pixels >= 1;
    let left = above.left;
    for (const box of above
      .branches()
      .filter(isVisible)
      .sort((a, b) => b.width - a.width)) {
      const right = left + box.width / zoomed.width;
      boxes.push(Object.assign(box, { level: above.level + 1, left, right, above }));
      left = right;
    }
  }
  return { boxes, zoomed, isCut: false };
}

function pathToBox(box) {
  const path = [];
  for (; box.above; box = box.above) path.push(box.function);
  return path.reverse();
}

/** Draws boxes that have a place, a `label` and a `color`, and tells which one is clicked. */
class FlameFigure {
  constructor(describe, onClick) {
    this.boxes = [];
    this.ruler = element("canvas").getContext("2d");
    this.ruler.font = `${FLAME_FONT.size} ${FLAME_FONT.family}`;
    this.area = element("div", { id: "flame" });
    const tooltip = element("div", { id: "flame-tooltip", hidden: true });
    this.element = element("div", { className: "flame-frame" }, this.area, tooltip);
    this.element.style.maxHeight = `${FLAME_IN_VIEW * FLAME_ROW}px`;
    this.area.onmousemove = (event) => {
      const box = this.boxAt(event);
      tooltip.hidden = !box;
      if (!box) return;
      tooltip.textContent = describe(box);
      const room = document.documentElement.clientWidth - tooltip.offsetWidth;
      tooltip.style.left = `${Math.min(event.clientX + 12, room - 4)}px`;
      tooltip.style.top = `${event.clientY + 16}px`;
    };
    this.area.onmouseleave = () => (tooltip.hidden = true);
    this.area.onclick = (event) => {
      const box = this.boxAt(event);
      tooltip.hidden = true;
      if (box) onClick(box);
    };
  }

  async show() {
    const field = (name) => ({ field: name });
    this.source = new Bokeh.ColumnDataSource({ data: this.columns() });
    this.figure = Bokeh.Plotting.figure({
      sizing_mode: "stretch_width",
      height: FLAME_ROW,
      x_range: new Bokeh.Range1d({ start: 0, end: 1 }),
      y_range: new Bokeh.Range1d({ start: 1, end: 0 }),
      x_axis_type: null,
      y_axis_type: null,
      tools: [],
      toolbar_location: null,
      min_border: 0,
      outline_line_color: null,
    });
    this.figure.quad({
      source: this.source,
      left: field("left"),
      right: field("right"),
      top: field("top"),
      bottom: field("bottom"),
      fill_color: field("color"),
      line_color: "white",
      line_width: 0.5,
    });
    this.figure.text({
      source: this.source,
      x: field("left"),
      y: field("top"),
      text: field("text"),
      x_offset: 4,
      y_offset: FLAME_ROW / 2,
      text_baseline: "middle",
      text_color: field("ink"),
      text_font: FLAME_FONT.family,
      text_font_size: FLAME_FONT.size,
    });
    this.view = await Bokeh.Plotting.show(this.figure, this.area);
  }

  boxAt({ clientX, clientY }) {
    const { left, top, width } = this.area.getBoundingClientRect();
    const x = (clientX - left) / width;
    const level = Math.floor((clientY - top) / FLAME_ROW);
    return this.boxes.find((box) => box.level === level && box.left <= x && x < box.right);
  }

  /** As much of a label as fits in so many pixels, or null. */
  fit(label, pixels) {
    if (pixels < 20) return null;
    const widthOf = (text) => this.ruler.measureText(text).width;
    if (widthOf(label) <= pixels) return label;
    let letters = Math.floor((label.length * pixels) / widthOf(label));
    while (letters > 1 && widthOf(`${label.slice(0, letters)}…`) > pixels) letters--;
    return letters > 1 ? `${label.slice(0, letters)}…` : null;
  }

  columns() {
    const pixels = this.area.clientWidth;
    const column = (value) => this.boxes.map(value);
    return {
      left: column((box) => box.left),
      right: column((box) => box.right),
      top: column((box) => box.level),
      bottom: column((box) => box.level + 1),
      color: column((box) => box.color),
      ink: column((box) => flameInk(box.color)),
      text: column((box) => this.fit(box.label, (box.right - box.left) * pixels - 7)),
    };
  }

  async draw(boxes) {
    const levels = boxes.at(-1).level + 1;
    this.boxes = boxes;
    this.figure.height = levels * FLAME_ROW;
    this.figure.y_range.setv({ start: levels, end: 0 });
    this.source.data = this.columns();
    await this.view.ready;
  }
}

/** An amount and its share of the whole, or in a comparison both amounts and their change. */
function amountInWords(amounts, whole, { format }) {
  const [before, after] = amounts;
  if (after === undefined) return `${format(before)}, ${percent(before / whole[0] || 0)} of all`;
  return `${format(before)} before, ${format(after)} after (${signed(after - before, format)})`;
}

/** What the flame graph's sum is, and which samples it is of. */
function flameSummary({ code, ranks }, choice, metric, { whole, hidden }, { isEvidence, waited }) {
  const amount = code.samples.side ? amountInWords(whole, whole, metric) : metric.format(whole[0]);
  let text = `${metric.title}: ${amount}`;
  if (choice.span && code.samples.start) {
    text += `, in the chosen ${seconds(choice.span[1] - choice.span[0])}`;
  }
  const rankCount = choice.ranks?.size ?? ranks.length;
  if (ranks.length > 1) text += `, summed over ${count(rankCount, "rank")}`;
  if (isEvidence) text += ", in the evidence of the chosen finding";
  if (hidden.some(Boolean)) text += `, without ${hidden.map(metric.format).join(" → ")} of imports`;
  if (waited.some(Boolean)) {
    text += `. Threads that idle or wait for others are left out: ${waited.map(seconds).join(" → ")}`;
  }
  if (choice.span && !code.samples.start) text += ". These stacks have no times, so all count";
  if (choice.finding !== null && !isEvidence) text += ". The finding singles out no stacks";
  return `${text}.`;
}

function changeLegend({ less, more }) {
  const swatches = CHANGE_COLORS.map((color) => element("i", { style: `background: ${color}` }));
  const widths = "A box is as wide as the larger of before and after, for each stack in it.";
  return [`${less} or gone `, ...swatches, ` ${more} or new. ${widths}`];
}

function flameControls({ functions, samples, isCount }) {
  const labelled = (...parts) => element("label", {}, ...parts);
  const checkbox = (id) => element("input", { id, type: "checkbox" });
  const options = Object.entries(isCount ? { seconds: FLAME_COUNT } : FLAME_METRICS)
    .filter(([column]) => column === "seconds" || samples[column]?.some((value) => value > 0))
    .map(([value, { title }]) => element("option", { value }, title));
  const inputs = {
    metric: element("select", { id: "flame-metric" }, ...options),
    search: element("input", {
      id: "flame-search",
      type: "search",
      placeholder: "function or file",
    }),
    invert: checkbox("flame-invert"),
    imports: checkbox("flame-imports"),
    libraries: checkbox("flame-libraries"),
    reset: element("button", { id: "flame-reset" }, "Zoom out"),
  };
  inputs.libraries.disabled = !functions.kind.includes(OWN_CODE);
  const bar = element(
    "div",
    { className: "controls" },
    labelled("Show ", inputs.metric),
    labelled("Search ", inputs.search),
    labelled(inputs.invert, " Invert"),
    labelled(inputs.imports, " Hide imports"),
    labelled(inputs.libraries, " Hide libraries"),
    inputs.reset,
  );
  return { bar, inputs };
}

async function flameView(data, choice) {
  const { code } = data;
  if (!code) return;
  const { functions } = code;
  const colors = functionColors(data);
  const labels = functions.name.map((_, index) => functionLabel(functions, index));
  const { bar, inputs } = flameControls(code);
  const summary = element("p", { id: "flame-summary" });
  const matched = element("span", { id: "flame-matched" });
  const legend = element("p", { id: "flame-legend", className: "note" });
  const flame = new FlameFigure(describe, zoom);
  const tables = functionTables(code, (index) => {
    choose(index);
    document.getElementById("function").scrollIntoView({ block: "nearest" });
  });
  let tree, sums, metric, isMatch, zoomed;
  let path = [];
  let chosen = -1;

  function describe(box) {
    const place = box.above ? functionPlace(functions, box.function) : "";
    return [box.label, place, amountInWords(box.total, sums.whole, metric)]
      .filter(Boolean)
      .join("\n");
  }

  function choose(index) {
    chosen = index;
    tables.detail(chosen);
  }

  /** Zoom to a box, or out by a level if it fills the width already. */
  function zoom(box) {
    path = pathToBox(box === zoomed && box.above ? box.above : box);
    choose(path.at(-1) ?? -1);
    return draw();
  }

  function colorOf(box) {
    if (isMatch) return isMatch[box.function] ? FLAME_MATCH : FLAME_PLAIN;
    return code.samples.side ? changeColor(box.total) : (colors[box.function] ?? FLAME_PLAIN);
  }

  // Each of the next steps ends in the one before it, so a control redoes only what it changes.

  async function draw() {
    const placed = placeBoxes(sums.rootBox(inputs.invert.checked), path, flame.area.clientWidth);
    zoomed = placed.zoomed;
    for (const box of placed.boxes) {
      box.label = labels[box.function] ?? (box.width ? "all" : "nothing in this choice");
      box.color = colorOf(box);
    }
    inputs.reset.disabled = !zoomed.above;
    const order = inputs.invert.checked ? "its callers" : "what it calls";
    legend.replaceChildren(
      ...(code.samples.side ? changeLegend(metric) : []),
      ` Each function stands above ${order}. Click a box to zoom in, and one above it to zoom out.`,
      placed.boxes.at(-1).level >= FLAME_IN_VIEW ? " Scroll for deeper calls." : "",
      placed.isCut ? ` Below ${FLAME_LEVELS} levels, they show only once you zoom in.` : "",
      code.isEstimate
        ? " The stacks and their sums are estimates, as a profile has no stacks."
        : "",
    );
    await flame.draw(placed.boxes);
  }

  function search() {
    const wanted = inputs.search.value.trim().toLowerCase();
    const holdsIt = (label, i) =>
      `${label}\n${functionPlace(functions, i)}`.toLowerCase().includes(wanted);
    isMatch = wanted ? labels.map(holdsIt) : null;
    const found = tables.list(sums, metric.format, isMatch);
    matched.textContent = "";
    if (isMatch) {
      const amount = amountInWords(sums.matching(isMatch), sums.whole, metric);
      matched.textContent = found
        ? `Found ${count(found, "function")}: ${amount}.`
        : "Nothing matches.";
    }
    tables.detail(chosen);
    return draw();
  }

  function sum() {
    const summed = sumSamples(code, inputs.metric.value, choice);
    metric = code.isCount ? FLAME_COUNT : FLAME_METRICS[inputs.metric.value];
    sums = new StackSums(tree, summed.sides);
    summary.replaceChildren(flameSummary(data, choice, metric, sums, summed), " ", matched);
    return search();
  }

  function build() {
    const hideImports = inputs.imports.checked;
    tree = callTree(code, { hideImports, hideLibraries: inputs.libraries.checked });
    path = [];
    return sum();
  }

  inputs.imports.onchange = inputs.libraries.onchange = build;
  inputs.metric.onchange = sum;
  inputs.search.oninput = search;
  inputs.invert.onchange = inputs.reset.onclick = () => {
    path = [];
    return draw();
  };
  const heading = element("h2", {}, "Flame graph");
  const section = element(
    "section",
    {},
    heading,
    bar,
    summary,
    flame.element,
    legend,
    tables.element,
  );
  document.getElementById("explorer").append(section);
  await flame.show();
  await build();
  window.explorer.flame = flame.figure;
  window.addEventListener("resize", draw);
  choice.onChange(sum);
}
