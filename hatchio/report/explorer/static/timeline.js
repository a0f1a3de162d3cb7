// The timeline: panels on one axis of time, with the gestures and controls that zoom and choose.
/* global Bokeh, MARGIN, count, element, isEvidence, moment, seconds, timelinePanels */
/* exported choiceInWords, timelineView */

const NARROWEST = 1e-7; // seconds across the frame
const CLICK_PIXELS = 3; // a shorter drag is a click

/** Ranks as a text such as "0, 4-7". */
function ranksText(ranks) {
  const runs = [];
  for (const rank of [...ranks].sort((a, b) => a - b)) {
    if (runs.at(-1)?.[1] === rank - 1) runs.at(-1)[1] = rank;
    else runs.push([rank, rank]);
  }
  return runs.map(([first, last]) => (last > first ? `${first}-${last}` : first)).join(", ");
}

/** Those of the known ranks that a text such as "0, 4-7" names. Other text names none. */
function parseRanks(text, known) {
  const words = text.replace(/\s*-\s*/g, "-").split(/[\s,]+/).filter(Boolean);
  const runs = words.map((word) => word.match(/^(\d+)(?:-(\d+))?$/));
  if (runs.includes(null)) return new Set();
  const isNamed = (rank) => runs.some(([, first, last = first]) => rank >= first && rank <= last);
  return new Set(known.filter(isNamed));
}

function choiceInWords({ span, ranks, finding }) {
  const parts = [];
  if (span) {
    const [from, to] = span;
    parts.push(`${moment(from, to - from)} to ${moment(to, to - from)} (${seconds(to - from)})`);
  }
  if (ranks) parts.push(`${ranks.size > 1 ? "ranks" : "rank"} ${ranksText(ranks)}`);
  if (finding !== null) parts.push(`the evidence of finding ${count(finding + 1)}`);
  return parts.join("; ");
}

/** From the first to the last row of these tables that shows a finding, or null if none does. */
function evidenceSpan(tables, finding) {
  let [from, to] = [Infinity, -Infinity];
  for (const rows of tables) {
    for (let row = 0; row < rows?.start?.length; row++) {
      if (!isEvidence(rows, row, finding) || !(rows.end[row] >= rows.start[row])) continue;
      from = Math.min(from, rows.start[row]);
      to = Math.max(to, rows.end[row]);
    }
  }
  return from <= to ? [from, to] : null;
}

/** The panels, and the window of time that they show. */
class Timeline {
  constructor(data, choice, panels) {
    Object.assign(this, { data, choice, panels });
    this.whole = padded(data.span, 0.005);
    const [from, to] = this.whole;
    this.view = { from, to, width: 0, ranks: null, finding: null };
    this.tooltip = element("div", { className: "tooltip", role: "tooltip", hidden: true });
    this.root = element("div", { className: "timeline" }, ...panels.map((panel) => panel.root));
    const sentence = "Nothing on the timeline shows this finding.";
    this.noEvidence = element("p", { className: "note", hidden: true }, sentence);
    this.root.prepend(this.noEvidence, this.tooltip);
    for (const panel of panels) this.listen(panel);
    for (const { plot } of panels.slice(0, -1)) plot.xaxis.major_label_text_font_size = "0px";
    panels.at(-1).plot.xaxis.axis_label = "time (s)";
    panels.at(-1).plot.xaxis.axis_label_text_font_style = "normal";
  }

  async show() {
    this.fit();
    await Promise.all(this.panels.map(({ plot, canvas }) => Bokeh.Plotting.show(plot, canvas)));
    new ResizeObserver(() => requestAnimationFrame(() => this.fit())).observe(this.root);
  }

  fit() {
    const width = Math.max(this.root.clientWidth - MARGIN.left - MARGIN.right, 100);
    if (width === this.view.width) return;
    this.view.width = width;
    for (const { plot, frame } of this.panels) {
      plot.setv({ frame_width: width, width: width + MARGIN.left + MARGIN.right });
      frame.style.width = `${width}px`;
    }
    this.draw();
  }

  draw() {
    for (const panel of this.panels) {
      panel.plot.x_range.setv({ start: this.view.from, end: this.view.to });
      panel.draw(this.view);
    }
    this.shade(this.choice.span);
    this.tooltip.hidden = true;
  }

  /** Draw with the next frame, once however often this is called. */
  drawSoon() {
    cancelAnimationFrame(this.pending);
    this.pending = requestAnimationFrame(() => this.draw());
  }

  /** Move the window, within the whole. */
  moveTo([from, to]) {
    const [first, last] = this.whole;
    const length = Math.min(Math.max(to - from, NARROWEST), last - first);
    this.view.from = Math.min(Math.max((from + to - length) / 2, first), last - length);
    this.view.to = this.view.from + length;
    this.drawSoon();
  }

  zoom(factor, at = (this.view.from + this.view.to) / 2) {
    this.moveTo([at - (at - this.view.from) * factor, at + (this.view.to - at) * factor]);
  }

  pan(time) {
    this.moveTo([this.view.from + time, this.view.to + time]);
  }

  /** Show only a span and some ranks. Null stands for all. */
  zoomTo(span, ranks) {
    this.view.ranks = ranks;
    this.moveTo(span ? padded(span, 0.03) : this.whole);
  }

  /** Let the evidence of a finding stand out, if it has any with times, and go there. */
  showEvidence(finding) {
    const { requests, code, files } = this.data;
    const spanIn = (...tables) => (finding === null ? null : evidenceSpan(tables, finding));
    const span = spanIn(requests, code?.samples) ?? spanIn(files);
    this.view.finding = span ? finding : null;
    this.noEvidence.hidden = finding === null || span !== null;
    this.zoomTo(span, null);
  }

  shade(span) {
    const { from, to, width } = this.view;
    for (const { shade } of this.panels) {
      shade.hidden = !span;
      if (!span) continue;
      const pixelOf = (time) => Math.min(Math.max((time - from) / (to - from), -1), 2) * width;
      shade.style.left = `${pixelOf(span[0])}px`;
      shade.style.width = `${pixelOf(span[1]) - pixelOf(span[0])}px`;
    }
  }

  timeAt(event, frame) {
    const { from, to, width } = this.view;
    const share = (event.clientX - frame.getBoundingClientRect().left) / width;
    return from + Math.min(Math.max(share, 0), 1) * (to - from);
  }

  hover(event, { frame, describe }) {
    const y = frame.getBoundingClientRect().bottom - event.clientY;
    const lines = describe(this.view, this.timeAt(event, frame), y).filter(Boolean);
    this.tooltip.hidden = !lines.length;
    this.tooltip.textContent = lines.join("\n");
    const { left, top, width } = this.root.getBoundingClientRect();
    const x = Math.min(event.clientX - left + 12, width - this.tooltip.offsetWidth);
    this.tooltip.style.left = `${Math.max(x, 0)}px`;
    this.tooltip.style.top = `${event.clientY - top + 18}px`;
  }

  listen(panel) {
    const { frame } = panel;
    let drag = null;
    const spanTo = (event) => [drag.time, this.timeAt(event, frame)].sort((a, b) => a - b);
    frame.onpointerdown = (event) => {
      if (event.button !== 0) return;
      drag = { x: event.clientX, time: this.timeAt(event, frame), pans: event.shiftKey };
      frame.setPointerCapture(event.pointerId);
      this.tooltip.hidden = true;
    };
    frame.onpointermove = (event) => {
      if (!drag) this.hover(event, panel);
      else if (drag.pans) this.pan(drag.time - this.timeAt(event, frame));
      else this.shade(spanTo(event));
    };
    frame.onpointerup = (event) => {
      if (!drag || drag.pans) return;
      const [from, to] = spanTo(event);
      const isDrag = Math.abs(event.clientX - drag.x) >= CLICK_PIXELS && to > from;
      if (isDrag) this.choice.set({ span: [from, to] });
    };
    frame.onlostpointercapture = () => {
      drag = null;
      this.shade(this.choice.span);
    };
    frame.onpointerleave = () => (this.tooltip.hidden = true);
    frame.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(2 ** (event.deltaY / 150), this.timeAt(event, frame));
    };
  }
}

function padded([from, to], share) {
  const margin = (to - from) * share || 1e-3;
  return [from - margin, to + margin];
}

function zoomButtons(timeline, choice) {
  const button = (text, onclick, title = "") => element("button", { onclick, title }, text);
  const half = () => (timeline.view.to - timeline.view.from) / 2;
  const toChoice = button("Zoom to the choice", () => timeline.zoomTo(choice.span, choice.ranks));
  toChoice.disabled = true;
  choice.onChange(() => (toChoice.disabled = !choice.span && !choice.ranks));
  return element(
    "span",
    { className: "zoom" },
    toChoice,
    button("+", () => timeline.zoom(1 / 2), "Zoom in"),
    button("−", () => timeline.zoom(2), "Zoom out"),
    button("←", () => timeline.pan(-half()), "Earlier"),
    button("→", () => timeline.pan(half()), "Later"),
    button("Reset zoom", () => timeline.zoomTo(null, null)),
  );
}

function ranksBox(known, choice) {
  const box = element("input", { placeholder: "all, or 0, 4-7", size: 12 });
  box.oninput = () => box.setCustomValidity("");
  box.onchange = () => {
    const ranks = ["", "all"].includes(box.value.trim()) ? null : parseRanks(box.value, known);
    if (ranks?.size !== 0) return choice.set({ ranks });
    box.setCustomValidity(`Name some of the ranks ${ranksText(known)}.`);
    return box.reportValidity();
  };
  choice.onChange(() => {
    box.value = choice.ranks ? ranksText(choice.ranks) : "";
    box.setCustomValidity("");
  });
  return element("label", {}, "Ranks ", box);
}

/** The choice in words, and a button that clears it. Without a choice it shows the hint. */
function choiceLine(choice, hint) {
  const words = element("span", { role: "status" });
  const onclick = () => choice.set({ span: null, ranks: null, finding: null });
  const clear = element("button", { onclick }, "Clear the choice");
  function update() {
    const chosen = choiceInWords(choice);
    words.textContent = chosen ? `Chosen: ${chosen}` : hint;
    words.className = chosen ? "" : "note";
    clear.hidden = !chosen;
  }
  update();
  choice.onChange(update);
  return element("div", { className: "controls choice" }, words, clear);
}

async function timelineView(data, choice) {
  const root = document.getElementById("explorer");
  const panels = data.span ? timelinePanels(data) : [];
  const controls = element("div", { className: "controls" });
  if (data.ranks.length > 1) controls.append(ranksBox(data.ranks, choice));
  if (!panels.length) {
    if (data.ranks.length > 1 || data.files) root.append(controls, choiceLine(choice, ""));
    return;
  }
  const timeline = new Timeline(data, choice, panels);
  const hint = "Drag to choose a stretch of time. Ctrl and the wheel zoom, Shift and a drag pan.";
  controls.append(zoomButtons(timeline, choice));
  root.append(element("h2", {}, "Timeline"), controls, choiceLine(choice, hint), timeline.root);
  window.explorer.timeline = timeline;
  let { finding } = choice;
  choice.onChange((changes) => {
    if (choice.finding !== finding) timeline.showEvidence((finding = choice.finding));
    if ("ranks" in changes && timeline.view.ranks) timeline.view.ranks = choice.ranks;
    if ("ranks" in changes) timeline.drawSoon();
    timeline.shade(choice.span);
  });
  await timeline.show();
}
