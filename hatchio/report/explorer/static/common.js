// What all views share: the data's decoding, quantities as text, tables, and the reader's choice.
/* exported decode, seconds, size, percent, count, element, table, sortPageTable, choice */

const ARRAY_TYPES = {
  f4: Float32Array,
  f8: Float64Array,
  i4: Int32Array,
  u1: Uint8Array,
  u4: Uint32Array,
};

async function unpackColumn({ dtype, packed }) {
  const letters = atob(packed);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  // The first bytes of all numbers come first, then all second bytes, and so on.
  const shuffled = new Uint8Array(await new Response(stream).arrayBuffer());
  const width = ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
  const joined = new Uint8Array(shuffled.length);
  for (let place = 0, from = 0; place < width; place++) {
    for (let to = place; to < joined.length; to += width) joined[to] = shuffled[from++];
  }
  return new ARRAY_TYPES[dtype](joined.buffer);
}

/** The data in a JSON text, with a typed array for each packed column. */
async function decode(json) {
  const unpacking = [];
  const data = JSON.parse(json, function (key, value) {
    if (value?.packed !== undefined) {
      unpacking.push(unpackColumn(value).then((column) => (this[key] = column)));
    }
    return value;
  });
  await Promise.all(unpacking);
  return data;
}

function threeDigits(value) {
  return Math.abs(value) >= 999.5 ? value.toFixed(0) : String(Number(value.toPrecision(3)));
}

function seconds(value) {
  if (Number.isNaN(value)) return "unknown";
  for (const [unit, scale] of Object.entries({ s: 1, ms: 1e-3, µs: 1e-6, ns: 1e-9 })) {
    if (Math.abs(value) >= scale * 0.9995) return `${threeDigits(value / scale)} ${unit}`;
  }
  return "0 s";
}

/** Bytes in binary units. */
function size(bytes) {
  for (const unit of ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]) {
    if (!(Math.abs(bytes) >= 1024)) return `${threeDigits(bytes)} ${unit}`;
    bytes /= 1024;
  }
  return `${threeDigits(bytes)} EiB`;
}

/** A share that is rounded neither to nothing nor to all. */
function percent(share) {
  if (share > 0 && share < 0.01) return "under 1%";
  return share > 0.99 && share < 0.9999 ? "over 99%" : `${Math.round(100 * share)}%`;
}

/** A whole number, followed by the noun in its singular or plural if one is given. */
function count(number, noun) {
  const whole = Math.round(number);
  const digits = whole.toLocaleString("en-US");
  if (!noun) return digits;
  if (whole === 1) return `${digits} ${noun}`;
  return `${digits} ${noun}${noun.endsWith("s") ? "es" : "s"}`;
}

/** A new HTML element. A child that is a string stays text. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Let a click on a heading call `sort(column, compare)`. A second click turns the order round. */
function sortOnClick(headings, isNumeric, sort) {
  headings.forEach((heading, column) => {
    heading.append(element("button", { className: "sort" }, ...heading.childNodes));
    heading.addEventListener("click", () => {
      const falls = heading.ariaSort ? heading.ariaSort === "ascending" : isNumeric(column);
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = falls ? "descending" : "ascending";
      sort(column, (a, b) => compareCells(a, b, falls ? -1 : 1));
    });
  });
}

const TEXT_ORDER = new Intl.Collator("en", { numeric: true });

/** The order of two values. Numbers come before texts and unknowns, in either direction. */
function compareCells(a, b, direction) {
  if (Number.isFinite(a) !== Number.isFinite(b)) return Number.isFinite(a) ? -1 : 1;
  return direction * (Number.isFinite(a) ? a - b : TEXT_ORDER.compare(a, b));
}

/**
 * A table that sorts all its rows, and shows the first of them until more are asked for.
 *
 * A column is {title, value: row => number or text, format: (value, row) => text or element};
 * `format` is optional. `onClick(row)` is optional too. The result's `setRows(rows)` replaces
 * the rows and keeps the order that the reader chose.
 */
function table(columns, rows, onClick) {
  let limit = 15;
  let order = null;
  const headings = columns.map((column) => element("th", {}, column.title));
  const body = element("tbody");
  const more = element("button", { className: "more" });

  function line(row) {
    const made = element("tr");
    for (const { value, format = String } of columns) {
      const className = typeof value(row) === "string" ? "text" : "";
      made.append(element("td", { className }, format(value(row), row)));
    }
    if (onClick) {
      made.tabIndex = 0;
      made.onclick = () => onClick(row);
      made.onkeydown = (event) => event.key === "Enter" && onClick(row);
    }
    return made;
  }

  const isNumeric = (column) => !rows.length || typeof columns[column].value(rows[0]) !== "string";

  function setRows(newRows) {
    rows = newRows;
    const sorted = order ? [...rows].sort(order) : rows;
    body.replaceChildren(...sorted.slice(0, limit).map(line));
    headings.forEach((heading, column) => heading.classList.toggle("text", !isNumeric(column)));
    more.hidden = rows.length <= limit;
    more.textContent = `Show more of the ${count(rows.length, "row")}`;
  }

  sortOnClick(headings, isNumeric, (column, compare) => {
    const { value } = columns[column];
    order = (a, b) => compare(value(a), value(b));
    setRows(rows);
  });
  more.onclick = () => {
    limit *= 4;
    setRows(rows);
  };
  setRows(rows);
  const head = element("thead", {}, element("tr", {}, ...headings));
  return element("div", { className: "table", setRows }, element("table", {}, head, body), more);
}

/** Make a table sort that the page came with. A cell sorts by its `data-value`, or its text. */
function sortPageTable(pageTable) {
  const [head, ...rows] = pageTable.rows;
  function value(row, column) {
    const cell = row.cells[column];
    const text = cell.dataset.value ?? cell.textContent.trim();
    const number = text ? Number(text.replaceAll(",", "")) : NaN;
    return Number.isNaN(number) ? text : number;
  }
  const isNumeric = (column) => rows.some((row) => typeof value(row, column) === "number");
  sortOnClick([...head.cells], isNumeric, (column, compare) => {
    rows.sort((a, b) => compare(value(a, column), value(b, column)));
    for (const row of rows) row.parentNode.append(row);
  });
}

/** What the reader has chosen: a span of time, some ranks and a finding. Null stands for all. */
const choice = {
  span: null,
  ranks: null,
  finding: null,
  allRanks: [],
  knownShares: new Map(), // of groups of ranks
  listeners: [],

  /** Call `listener(changes)` after each change. Listeners run in turn, and may be async. */
  onChange(listener) {
    this.listeners.push(listener);
  },

  async set(changes) {
    Object.assign(this, changes);
    this.knownShares.clear();
    for (const listener of this.listeners) await listener(changes);
  },

  /**
   * The part of a row that is chosen, from 0 to 1. The row stands for `rankStep` ranks from
   * `rank` on, or for all ranks if that is negative. A row without times is in every span.
   */
  shareOf(start, end, rank, rankStep = 1) {
    const share = this.ranks && rank >= 0 ? this.shareOfRanks(rank, rankStep) : 1;
    if (!this.span || !(end >= start)) return share;
    const from = this.span[0];
    const to = this.span[1];
    if (end === start) return start >= from && start <= to ? share : 0;
    return (share * Math.max(0, Math.min(end, to) - Math.max(start, from))) / (end - start);
  },

  /** Of the ranks that occur among so many from `first` on, the part that is chosen. */
  shareOfRanks(first, rankStep) {
    if (rankStep === 1) return Number(this.ranks.has(first));
    const key = rankStep * 2 ** 31 + first;
    if (!this.knownShares.has(key)) {
      const group = this.allRanks.filter((rank) => rank >= first && rank < first + rankStep);
      const chosen = group.filter((rank) => this.ranks.has(rank));
      this.knownShares.set(key, chosen.length / group.length || 0);
    }
    return this.knownShares.get(key);
  },
};
