// The timeline's panels. Each draws a window of time, merged to pixels, and finds what is hovered.
//
// A view is {from, to, width, ranks, finding}: the window, the frame's width in pixels, the ranks
// to show (null for all), and the finding whose evidence stands out (or null).
/* global Bokeh, choice, count, element, seconds, size */
/* exported MARGIN, isBin, isEvidence, moment, timelinePanels */

const MARGIN = { left: 96, right: 14, top: 2 };
const OP_NAMES = ["read", "write"];
const OP_COLORS = ["#0072b2", "#d55e00"];
const CURVE_COLORS = ["#1c1c1c", "#909090", "#009e73", "#cc79a7", "#332288", "#999933"];
const LEVEL_PIXELS = 15;
const LETTER_PIXELS = 6.7;
const HOVER_PIXELS = 4;
const FADED = 0.15;

function isEvidence(rows, row, finding) {
  return finding < 32 && ((rows.evidence?.[row] >>> finding) & 1) === 1;
}

/** True if a row's times are those of a bin, and not of one request. */
function isBin({ count, start, end, seconds }, row) {
  return count[row] > 1 || end[row] - start[row] > 1.001 * seconds[row] + 1e-7;
}

/** A time on the axis, with the digits that a stretch of so many seconds needs. */
function moment(time, stretch) {
  const digits = Math.min(9, Math.max(0, 2 - Math.floor(Math.log10(stretch || 1e-4))));
  return `${Number(time.toFixed(digits))} s`;
}

/** A figure without tools, and the HTML round it: a heading, a legend, and a cover of its frame. */
function emptyPanel(title, legend, height) {
  const plot = Bokeh.Plotting.figure({
    tools: [],
    toolbar_location: null,
    frame_height: height,
    x_range: new Bokeh.Range1d(),
    y_range: new Bokeh.Range1d({ start: 0, end: height }),
    min_border_left: MARGIN.left,
    min_border_right: MARGIN.right,
    min_border_top: MARGIN.top,
    min_border_bottom: 0,
    outline_line_color: "#595959",
  });
  plot.grid.visible = false;
  plot.axis.minor_tick_line_color = null;
  plot.axis.major_tick_in = 0;
  plot.axis.axis_line_color = null;
  plot.xaxis.formatter = new Bokeh.BasicTickFormatter({ use_scientific: false });

  const keys = legend.map(([label, color]) => {
    const swatch = color ? [element("i", { style: `background: ${color}` })] : [];
    return element("span", {}, ...swatch, label);
  });
  const heading = element("div", { className: "legend" }, element("b", {}, title), ...keys);
  const shade = element("div", { className: "shade", hidden: true });
  const frame = element("div", { className: "frame" }, shade);
  frame.style.cssText = `left: ${MARGIN.left}px; top: ${MARGIN.top}px; height: ${height}px`;
  heading.style.margin = `0 ${MARGIN.right}px 0 ${MARGIN.left}px`;
  const canvas = element("div");
  const body = element("div", { className: "body" }, canvas, frame);
  const root = element("div", { className: "panel" }, heading, body);
  root.dataset.panel = title;
  return { title, plot, root, body, canvas, frame, shade };
}

// Bars

function ranksOf(lane) {
  return Array.from({ length: lane.rankStep ?? 1 }, (_, i) => lane.rank + i);
}

/** True if a lane has one of these ranks, or belongs to no rank. Null stands for all. */
function isAmong(lane, ranks) {
  return !ranks || !(lane.rank >= 0) || ranksOf(lane).some((rank) => ranks.has(rank));
}

/** The lanes in view, in strips from the bottom up. Neighbours share one where room is short. */
function arrangeLanes(bars, ranks, height) {
  const { lanes } = bars;
  const shown = [...lanes.keys()].filter((lane) => isAmong(lanes[lane], ranks));
  const levels = bars.flattens && height < 4 * bars.levels * shown.length ? 1 : bars.levels;
  const length = Math.min(shown.length, Math.floor(height / (2 * levels)));
  const strips = Array.from({ length }, () => []);
  const stripOf = new Int32Array(lanes.length).fill(-1);
  shown.forEach((lane, i) => {
    stripOf[lane] = Math.floor((i * length) / shown.length);
    strips[stripOf[lane]].push(lanes[lane]);
  });
  const pitch = height / length;
  const gap = pitch >= 6 * levels ? Math.min(4, pitch / 5) : 0;
  return { strips, stripOf, levels, pitch, gap, levelPixels: (pitch - gap) / levels };
}

/**
 * For each level of each strip, a line of cells that are one pixel wide.
 *
 * A cell shows the row whose kind covers most of it, by a running vote. A row that is lit, as
 * it is chosen or is evidence, wins over all that are not.
 */
function mergeToCells(bars, { strips, stripOf, levels }, view) {
  const { rows, laneOf, kindAt, darken } = bars;
  const { start, end } = rows;
  const { from, to, width } = view;
  const length = strips.length * levels * width;
  const owner = new Int32Array(length).fill(-1);
  const kinds = new Int32Array(length);
  const votes = new Float32Array(length);
  const isLit = new Uint8Array(length);
  const strength = new Float32Array(length);
  const isChosen = bars.lanes.map((lane) => isAmong(lane, choice.ranks));
  const finding = rows.evidence ? view.finding : null;
  const scale = width / (to - from);
  for (let row = 0; row < start.length; row++) {
    if (!(end[row] >= from && start[row] <= to)) continue;
    const lane = laneOf(row);
    if (lane < 0 || stripOf[lane] < 0) continue;
    const left = Math.min(Math.max((start[row] - from) * scale, 0), width - 1e-3);
    const right = Math.min(Math.max((end[row] - from) * scale, left + 1e-6), width);
    const lit = isChosen[lane] && (finding === null || isEvidence(rows, row, finding)) ? 1 : 0;
    for (let level = 0; level < levels; level++) {
      const kind = kindAt(row, level, levels);
      if (kind < 0) continue;
      const line = (stripOf[lane] * levels + level) * width;
      for (let x = Math.floor(left); x < right; x++) {
        const cell = line + x;
        if (lit < isLit[cell]) continue;
        if (lit > isLit[cell]) votes[cell] = strength[cell] = 0;
        const cover = Math.min(right, x + 1) - Math.max(left, x);
        votes[cell] += kinds[cell] === kind ? cover : -cover;
        if (votes[cell] < 0 || owner[cell] < 0 || lit > isLit[cell]) {
          owner[cell] = row;
          kinds[cell] = kind;
          votes[cell] = Math.abs(votes[cell]);
        }
        isLit[cell] = lit;
        strength[cell] = darken ? darken(strength[cell], row, cover) : 1;
      }
    }
  }
  return { owner, kinds, isLit, strength };
}

/** As `mergeToCells`, but a pixel shows one whole stack, and never a mix that did not occur. */
function mergeStacksToCells(bars, layout, view) {
  const { strips, levels } = layout;
  const { width } = view;
  const winners = mergeToCells({ ...bars, kindAt: bars.stackOf }, { ...layout, levels: 1 }, view);
  const length = strips.length * levels * width;
  const owner = new Int32Array(length).fill(-1);
  const kinds = new Int32Array(length);
  const isLit = new Uint8Array(length);
  winners.owner.forEach((row, pixel) => {
    for (let level = 0; row >= 0 && level < levels; level++) {
      const cell = (Math.floor(pixel / width) * levels + level) * width + (pixel % width);
      kinds[cell] = bars.kindAt(row, level, levels);
      owner[cell] = kinds[cell] < 0 ? -1 : row;
      isLit[cell] = winners.isLit[pixel];
    }
  });
  return { owner, kinds, isLit, strength: new Float32Array(length).fill(1) };
}

function channels(color) {
  return [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
}

/** The picture of the cells, from the bottom up, and the labels of the bars that have room. */
function paintCells(bars, layout, { owner, kinds, isLit, strength }, width, height) {
  const colors = bars.colors.map(channels);
  const picture = new Uint8ClampedArray(4 * width * height);
  const labels = { x: [], y: [], text: [], color: [] };
  const identity = bars.joins ? kinds : owner;
  const pixels = new Uint8ClampedArray(4 * width);

  function addLabel(cell, x, y, room) {
    const text = bars.label(owner[cell], kinds[cell]);
    const [red, green, blue] = colors[kinds[cell]];
    const isDark = isLit[cell] && 0.3 * red + 0.59 * green + 0.11 * blue < 135;
    labels.x.push(x);
    labels.y.push(y);
    labels.text.push(text.length > room ? `${text.slice(0, room - 1)}…` : text);
    labels.color.push(isDark ? "#ffffff" : isLit[cell] ? "#1c1c1c" : "#909090");
  }

  const { strips, levels, pitch, gap, levelPixels } = layout;
  for (let line = 0; line < strips.length * levels; line++) {
    const base = Math.floor(line / levels) * pitch + gap / 2 + (line % levels) * levelPixels;
    const bottom = Math.round(base);
    const top = Math.round(base + levelPixels) - (levelPixels >= 8 ? 1 : 0);
    pixels.fill(0);
    for (let x = 0, first = 0; x < width; x++) {
      const cell = line * width + x;
      if (owner[cell] < 0) {
        first = x + 1;
        continue;
      }
      const alpha = 0.45 + 0.55 * Math.min(strength[cell], 1);
      for (let i = 0; i < 3; i++) pixels[4 * x + i] = colors[kinds[cell]][i];
      pixels[4 * x + 3] = 255 * (isLit[cell] ? alpha : FADED);
      const goesOn = x + 1 < width && owner[cell + 1] >= 0;
      if (goesOn && identity[cell + 1] === identity[cell]) continue;
      if (goesOn && levelPixels >= 6 && bars.label && x - first >= 4) pixels[4 * x + 3] = 0;
      const room = Math.floor((x - first - 4) / LETTER_PIXELS);
      if (bars.label && room >= 4 && top - bottom >= 11) {
        addLabel(cell, first + 3, (bottom + top) / 2, room);
      }
      first = x + 1;
    }
    for (let y = bottom; y < top; y++) picture.set(pixels, 4 * width * y);
  }
  return { picture, labels };
}

/** A button for as many strips as have room. A click chooses its ranks; with Shift it adds them. */
function laneButtons({ strips, pitch }) {
  const every = Math.ceil(LEVEL_PIXELS / pitch);
  const buttons = [];
  for (let strip = 0; strip < strips.length; strip += every) {
    const [lane] = strips[strip];
    const button = element("button", { title: lane.label, disabled: lane.rank < 0 }, lane.label);
    button.style.bottom = `${(strip + 0.5) * pitch}px`;
    button.classList.toggle("faded", !isAmong(lane, choice.ranks));
    button.onclick = (event) => {
      const ranks = new Set(event.shiftKey ? choice.ranks : null);
      const wasChosen = choice.ranks && isAmong(lane, choice.ranks);
      for (const rank of ranksOf(lane)) {
        if (wasChosen) ranks.delete(rank);
        else ranks.add(rank);
      }
      choice.set({ ranks: ranks.size ? ranks : null });
    };
    buttons.push(button);
  }
  return buttons;
}

/** The row at a time and a height, or the nearest within reach, and how many share its pixel. */
function findBar(bars, layout, view, time, y) {
  const { rows, laneOf, kindAt } = bars;
  const { levels } = layout;
  const strip = Math.floor(y / layout.pitch);
  const above = (y - strip * layout.pitch - layout.gap / 2) / layout.levelPixels;
  const level = Math.min(Math.max(Math.floor(above), 0), levels - 1);
  const pixel = (view.to - view.from) / view.width;
  let nearest = HOVER_PIXELS * pixel;
  let found = -1;
  let crowd = 0;
  for (let row = 0; row < rows.start.length; row++) {
    const distance = Math.max(rows.start[row] - time, time - rows.end[row], 0);
    if (!(distance <= HOVER_PIXELS * pixel)) continue;
    if (layout.stripOf[laneOf(row)] !== strip || kindAt(row, level, levels) < 0) continue;
    if (distance <= pixel / 2) crowd++;
    if (distance < nearest) [nearest, found] = [distance, row];
  }
  return { row: found, level, crowd };
}

/**
 * A panel of bars in lanes. `bars` has:
 *
 * title, legend, colors; rows (columns with start and end); lanes ({label, rank, rankStep});
 * levels (in each lane); laneOf(row), or -1; kindAt(row, level, levels), an index of colors or -1;
 * and describe(row, kind), the tooltip's lines. It may have label(row, kind); joins, if neighbours
 * of one kind are one bar; flattens, if a thin lane has one level; stackOf(row), if a row has all
 * levels at once; and darken(strength, row, cover), a cell's strength with one more row.
 */
function barsPanel(bars, mostPixels) {
  const wanted = bars.lanes.length * (bars.levels * LEVEL_PIXELS + 4);
  const height = Math.min(Math.max(wanted, 30), mostPixels);
  const panel = emptyPanel(bars.title, bars.legend, height);
  const field = (name) => ({ field: name });
  const image = new Bokeh.ColumnDataSource({ data: { image: [], x: [], dw: [] } });
  const texts = new Bokeh.ColumnDataSource({ data: { x: [], y: [], text: [], color: [] } });
  const place = { x: field("x"), y: 0, dw: field("dw"), dh: height };
  panel.plot.image_rgba({ image: field("image"), ...place, source: image });
  panel.plot.text(field("x"), field("y"), field("text"), {
    source: texts,
    text_color: field("color"),
    text_font: "monospace",
    text_font_size: "11px",
    text_baseline: "middle",
  });
  panel.plot.yaxis.visible = false;
  const names = element("div", { className: "lanes" });
  names.style.cssText = `width: ${MARGIN.left}px; top: ${MARGIN.top}px; height: ${height}px`;
  panel.body.append(names);
  let layout;

  function draw(view) {
    const { from, to, width } = view;
    layout = arrangeLanes(bars, view.ranks, height);
    const cells = (bars.stackOf ? mergeStacksToCells : mergeToCells)(bars, layout, view);
    const { picture, labels } = paintCells(bars, layout, cells, width, height);
    const { Uint32NDArray } = Bokeh.require("core/util/ndarray");
    const pixels = new Uint32NDArray(picture.buffer, [height, width]);
    image.data = { image: [pixels], x: [from], dw: [to - from] };
    texts.data = { ...labels, x: labels.x.map((x) => from + (x * (to - from)) / width) };
    names.replaceChildren(...laneButtons(layout));
  }

  function describe(view, time, y) {
    const { row, level, crowd } = findBar(bars, layout, view, time, y);
    if (row < 0) return [];
    const start = bars.rows.start[row];
    const lasted = bars.rows.end[row] - start;
    const lane = bars.lanes[bars.laneOf(row)];
    return [
      ...bars.describe(row, bars.kindAt(row, level, layout.levels)),
      `${lane.label}, at ${moment(start, lasted)} for ${seconds(lasted)}`,
      crowd > 1 ? `and ${count(crowd - 1)} more at this pixel` : "",
    ];
  }

  return { ...panel, draw, describe };
}

function rankLane(data, rank, rankStep = 1) {
  const last = Math.min(rank + rankStep - 1, data.ranks.at(-1));
  const named = data.rankLabels?.[data.ranks.indexOf(rank)] ?? `rank ${rank}`;
  return { label: last > rank ? `ranks ${rank}-${last}` : named, rank, rankStep };
}

/** A lane for each rank, or for each group of ranks that has rows. */
function rankLanes(data, { rank: column, rankStep }) {
  const ranks = new Set(column);
  if (rankStep === 1) data.ranks.forEach((rank) => ranks.add(rank));
  const sorted = [...ranks].sort((a, b) => a - b);
  const index = new Map(sorted.map((rank, lane) => [rank, lane]));
  const lane = column.map((rank) => index.get(rank));
  const lanes = sorted.map((rank) => rankLane(data, rank, rankStep));
  return { lanes, laneOf: (row) => lane[row] };
}

/** The colours with most time, each with the name of its heaviest step. Greys are left out. */
function stacksLegend(samples, { steps, levels }) {
  const innermost = new Float64Array(steps.label.length);
  samples.step.forEach((step, row) => (innermost[step] += samples.seconds[row]));
  const time = new Float64Array(steps.label.length);
  const isGrey = steps.color.map((color) => new Set(channels(color)).size === 1);
  innermost.forEach((spent, step) => {
    const top = levels.findLast((level) => level[step] >= 0 && !isGrey[level[step]]);
    if (top) time[top[step]] += spent;
  });
  const names = new Map();
  for (const step of [...time.keys()].sort((a, b) => time[b] - time[a])) {
    const color = steps.color[step];
    if (time[step] > 0 && !names.has(color)) names.set(color, steps.label[step]);
  }
  return [...names].slice(0, 7).map(([color, label]) => [label, color]);
}

function stacksPanel({ samples, chart, contexts, frames, functions, rankStep }) {
  const { steps, levels } = chart;
  function describe(row, step) {
    let context = samples.context[row];
    while (contexts.parent[context] >= 0 && !frames.line[contexts.frame[context]]) {
      context = contexts.parent[context];
    }
    const frame = contexts.frame[context];
    const line = frames.line[frame];
    const inner = functions.name[frames.function[frame]];
    return [
      steps.file[step] ? `${steps.label[step]} (${steps.file[step]})` : steps.label[step],
      `${count(samples.count?.[row] ?? 1, "sample")} in ${inner}${line ? `, line ${line}` : ""}`,
      frames.text[frame],
    ];
  }
  const bars = {
    title: "stacks",
    legend: [
      ...stacksLegend(samples, chart),
      ["libraries, C, waiting", "#c4c4c4"],
      ...(chart.isShared ? [["threads share a lane, which shows one that is busy then"]] : []),
    ],
    colors: steps.color,
    rows: samples,
    lanes: chart.lanes.label.map((label, i) => ({ label, rank: chart.lanes.rank[i], rankStep })),
    levels: levels.length,
    laneOf: (row) => samples.lane[row],
    kindAt: (row, level) => levels[level][samples.step[row]],
    stackOf: (row) => samples.step[row],
    joins: true,
    label: (row, step) => steps.label[step],
    describe,
  };
  return barsPanel(bars, 340);
}

function regionsPanel(data) {
  const { regions } = data;
  const { names, colors } = regions;
  const levels = Math.min(1 + regions.depth.reduce((a, b) => Math.max(a, b), 0), 16);
  const bars = {
    title: regions.title,
    legend: names.slice(0, 8).map((name, i) => [name, colors[i]]),
    colors,
    rows: regions,
    ...rankLanes(data, regions),
    levels,
    kindAt: (row, level) => (regions.depth[row] === level ? regions.name[row] : -1),
    label: (row, name) => names[name],
    describe: (row, name) => [
      names[name],
      regions.count[row] > 1 ? `${count(regions.count[row], "call")}, binned` : "",
    ],
  };
  return barsPanel(bars, 170);
}

/** The requests of one module. Where there are reads and writes, the writes lie above. */
function requestsPanel(requests, module, { lanes, laneOf }) {
  const { start, end, op, bytes, file, files } = requests;
  const isOwn = (row) => requests.module[row] === module;
  const ops = [0, 1].filter((kind) => op.some((each, row) => each === kind && isOwn(row)));
  if (!ops.length) return null;
  const busy = (row) => requests.seconds[row] / (end[row] - start[row]) || 0;
  function describe(row, kind) {
    const offset = requests.offset[row] >= 0 ? ` at offset ${count(requests.offset[row])}` : "";
    const binned = `${size(bytes[row])} in ${seconds(requests.seconds[row])}, binned`;
    const what = isBin(requests, row)
      ? `${count(requests.count[row], OP_NAMES[kind])}: ${binned}`
      : `${OP_NAMES[kind]} of ${size(bytes[row])}${offset}`;
    return [what, files[file[row]]];
  }
  const bars = {
    title: `${requests.modules[module]} requests`,
    legend: [...ops.map((kind) => [OP_NAMES[kind], OP_COLORS[kind]]), ["fainter: less busy"]],
    colors: OP_COLORS,
    rows: requests,
    lanes,
    laneOf: (row) => (isOwn(row) ? laneOf(row) : -1),
    levels: ops.length,
    flattens: true,
    kindAt: (row, level, levels) => (levels === 1 || op[row] === level ? op[row] : -1),
    darken: (strength, row, cover) => strength + cover * busy(row),
    label: (row) => `${size(bytes[row])} ${files[file[row]]?.split("/").at(-1) ?? ""}`,
    describe,
  };
  return barsPanel(bars, 190);
}

function heatPanel(data, { title, op, edges, ranks, rankStep, bytes }) {
  const columns = edges.length - 1;
  const cells = [];
  bytes.forEach((each, cell) => each > 0 && cells.push(cell));
  if (!cells.length) return null;
  const moved = bytes.filter((each) => each > 0);
  const least = moved.reduce((a, b) => Math.min(a, b));
  const most = moved.reduce((a, b) => Math.max(a, b));
  const levelOf = (each) => (most > least ? Math.log(each / least) / Math.log(most / least) : 1);
  const strengths = moved.map(levelOf);
  const faintest = [size(least), `${OP_COLORS[op]}73`];
  const bars = {
    title,
    legend: [...(most > least ? [faintest] : []), [`${size(most)} in a bin`, OP_COLORS[op]]],
    colors: OP_COLORS,
    rows: {
      start: moved.map((_, row) => edges[cells[row] % columns]),
      end: moved.map((_, row) => edges[(cells[row] % columns) + 1]),
    },
    lanes: Array.from(ranks, (rank) => rankLane(data, rank, rankStep)),
    levels: 1,
    laneOf: (row) => Math.floor(cells[row] / columns),
    kindAt: () => op,
    darken: (strength, row) => Math.max(strength, strengths[row]),
    describe: (row) => [`${size(moved[row])} ${["read", "written"][op]}`],
  };
  return barsPanel(bars, data.heat.length > 2 ? 90 : 150);
}

/** When the costliest files were in use, for a log that has no finer times than its counters. */
function filesPanel(data) {
  const { name, rank, start, end } = data.files;
  const files = new Map();
  name.forEach((path, row) => {
    if (!data.files.isCounted[row] || !(end[row] >= start[row])) return;
    if (!files.has(path)) files.set(path, { path, rows: [], seconds: 0 });
    files.get(path).rows.push(row);
    files.get(path).seconds += data.files.seconds[row];
  });
  const shown = [...files.values()].sort((a, b) => a.seconds - b.seconds).slice(-10);
  if (!shown.length) return null;
  const combined = (column, combine) =>
    shown.map(({ rows }) => rows.map((row) => column[row]).reduce((a, b) => combine(a, b)));
  const read = combined(data.files.read, (a, b) => a + b);
  const written = combined(data.files.written, (a, b) => a + b);
  function lane({ rows }) {
    if (rows.some((row) => rank[row] < 0)) return { label: "all ranks", rank: -1 };
    if (rows.length > 1) return { label: count(rows.length, "rank"), rank: -1 };
    return rankLane(data, rank[rows[0]]);
  }
  const bars = {
    title: "costliest files, from first to last use",
    legend: [["mostly read", OP_COLORS[0]], ["mostly written", OP_COLORS[1]]],
    colors: [...OP_COLORS, "#909090"],
    rows: {
      start: combined(start, Math.min),
      end: combined(end, Math.max),
      evidence: combined(data.files.evidence, (a, b) => a | b),
    },
    lanes: shown.map(lane),
    levels: 1,
    laneOf: (row) => row,
    kindAt: (row) => (read[row] + written[row] ? Number(written[row] > read[row]) : 2),
    label: (row) => shown[row].path,
    describe: (row) => [shown[row].path, `${size(read[row])} read, ${size(written[row])} written`],
  };
  return barsPanel(bars, 190);
}

// Curves

/** The first index of a sorted column whose value is at least `value`, or else the last. */
function indexFrom(sorted, value) {
  let [low, high] = [0, sorted.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The points of a curve that the window shows: the lowest and the highest at each pixel. */
function pointsInView({ time, values }, { from, to, width }) {
  const pixelOf = (point) => Math.floor(((time[point] - from) * width) / (to - from));
  const last = indexFrom(time, to);
  const points = [];
  for (let point = Math.max(indexFrom(time, from) - 1, 0); point <= last; point++) {
    let [low, high] = [point, point];
    while (point < last && pixelOf(point + 1) === pixelOf(low)) {
      point++;
      if (values[point] < values[low]) low = point;
      if (values[point] > values[high]) high = point;
    }
    points.push(Math.min(low, high), Math.max(low, high));
  }
  return points;
}

/** A panel of curves, each {label, color, time, values} and perhaps a rank. */
function curvesPanel(title, curves, { format, isBytes, height }) {
  const peak = curves.reduce((top, { values }) => values.reduce((a, b) => (b > a ? b : a), top), 0);
  const power = isBytes ? Math.min(Math.floor(Math.log2(Math.max(peak, 1)) / 10), 4) : 0;
  const unit = 1024 ** power;
  const top = 1.06 * Math.max(peak, 1);
  const named = curves.length <= CURVE_COLORS.length ? curves : [];
  const legend = [...named.map(({ label, color }) => [label, color]), [`peak ${format(peak)}`]];
  const panel = emptyPanel(title, legend, height);
  panel.plot.y_range.end = top / unit;
  panel.plot.yaxis.ticker = new Bokeh.BasicTicker({ desired_num_ticks: 3 });
  if (isBytes) panel.plot.yaxis.axis_label = ["bytes", "KiB", "MiB", "GiB", "TiB"][power];
  panel.plot.yaxis.axis_label_text_font_style = "normal";
  const source = new Bokeh.ColumnDataSource({ data: { xs: [], ys: [], color: [], alpha: [] } });
  const look = { line_color: { field: "color" }, line_alpha: { field: "alpha" }, line_width: 1.5 };
  panel.plot.multi_line({ field: "xs" }, { field: "ys" }, { source, ...look });

  function draw(view) {
    const shown = curves.filter((curve) => isAmong(curve, view.ranks));
    const points = shown.map((curve) => pointsInView(curve, view));
    source.data = {
      xs: shown.map(({ time }, i) => points[i].map((point) => time[point])),
      ys: shown.map(({ values }, i) => points[i].map((point) => values[point] / unit)),
      color: shown.map(({ color }) => color),
      alpha: shown.map((curve) => (isAmong(curve, choice.ranks) ? 1 : FADED)),
    };
  }

  function describe(view, at, y) {
    const pixel = (view.to - view.from) / view.width;
    let nearest = Infinity;
    let lines = [];
    for (const { label, time, values } of curves.filter((curve) => isAmong(curve, view.ranks))) {
      const after = indexFrom(time, at);
      for (const point of [Math.max(after - 1, 0), after]) {
        const distance = Math.hypot((time[point] - at) / pixel, (values[point] * height) / top - y);
        if (!(distance < nearest)) continue;
        nearest = distance;
        lines = [format(values[point]), `${label}, at ${moment(time[point], 100 * pixel)}`];
      }
    }
    return lines;
  }

  return { ...panel, draw, describe };
}

function memoryPanel(memory) {
  const curves = memory.map((curve, i) => {
    const color = memory.length <= CURVE_COLORS.length ? CURVE_COLORS[i] : "#595959";
    return { ...curve, color, values: curve.bytes };
  });
  return curvesPanel("memory", curves, { format: size, isBytes: true, height: 100 });
}

function usagePanels({ time, cores, read, written }) {
  const cpu = [{ label: "CPU", color: "#595959", time, values: cores }];
  const moved = [
    { label: "read", color: OP_COLORS[0], time, values: read },
    { label: "written", color: OP_COLORS[1], time, values: written },
  ];
  const format = (used) => `${used.toFixed(2)} cores`;
  return [
    curvesPanel("cores in use", cpu, { format, isBytes: false, height: 70 }),
    curvesPanel("bytes so far", moved, { format: size, isBytes: true, height: 70 }),
  ];
}

/** A panel for each part of the data that has times, from the top down. */
function timelinePanels(data) {
  const panels = [];
  if (data.code?.chart) panels.push(stacksPanel(data.code));
  if (data.usage) panels.push(...usagePanels(data.usage));
  if (data.regions) panels.push(regionsPanel(data));
  if (data.requests) {
    const { requests } = data;
    const lanes = rankLanes(data, requests);
    panels.push(...requests.modules.map((_, module) => requestsPanel(requests, module, lanes)));
  } else if (data.files && !data.heat) {
    panels.push(filesPanel(data));
  }
  panels.push(...(data.heat ?? []).map((map) => heatPanel(data, map)));
  if (data.memory?.length) panels.push(memoryPanel(data.memory));
  return panels.filter(Boolean);
}
