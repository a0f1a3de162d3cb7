// The table of files, summed for the reader's choice.
/* global choiceInWords, count, element, isBin, isEvidence, seconds, size, table */
/* exported filesView */

const FILE_COLUMNS = [
  { title: "file", value: (file) => file.name },
  { title: "reads", value: (file) => file.reads, format: (reads) => count(reads) },
  { title: "read", value: (file) => file.read, format: size },
  { title: "writes", value: (file) => file.writes, format: (writes) => count(writes) },
  { title: "written", value: (file) => file.written, format: size },
  { title: "time", value: (file) => file.seconds, format: seconds },
];

/** The sums of the file with this name, which start at zero. */
function sumsOf(files, name) {
  if (!files.has(name)) {
    files.set(name, { name, reads: 0, read: 0, writes: 0, written: 0, seconds: 0 });
  }
  return files.get(name);
}

/** The names of the files that have evidence of a finding. */
function filesOfFinding({ requests, files }, finding) {
  const names = new Set();
  requests?.file.forEach((file, row) => {
    if (isEvidence(requests, row, finding)) names.add(requests.files[file]);
  });
  files?.name.forEach((name, row) => {
    if (isEvidence(files, row, finding)) names.add(name);
  });
  return names;
}

/** A request that is partly chosen counts as one, with that part of its bytes and its time. */
function sumRequests(requests, choice) {
  const { start, end, rank, rankStep } = requests;
  const files = new Map();
  for (let row = 0; row < start.length; row++) {
    if (requests.module[row] !== requests.counted) continue;
    const share = choice.shareOf(start[row], end[row], rank[row], rankStep);
    if (!share) continue;
    const sums = sumsOf(files, requests.files[requests.file[row]]);
    const made = isBin(requests, row) ? share * requests.count[row] : 1;
    if (requests.op[row] === 0) {
      sums.reads += made;
      sums.read += share * requests.bytes[row];
    } else {
      sums.writes += made;
      sums.written += share * requests.bytes[row];
    }
    sums.seconds += share * requests.seconds[row];
  }
  return [...files.values()];
}

/** A record that is partly chosen counts whole. */
function sumCounters(records, choice) {
  const files = new Map();
  records.name.forEach((name, row) => {
    if (!choice.shareOf(records.start[row], records.end[row], records.rank[row])) return;
    const sums = sumsOf(files, name);
    for (const key of ["reads", "read", "writes", "written", "seconds"]) {
      sums[key] += records[key][row];
    }
  });
  return [...files.values()];
}

/** The files for the choice, and sentences on where their figures come from. */
function chosenFiles({ requests, files }, choice) {
  const notes = [];
  if (requests && (choice.span || !files)) {
    notes.push(`From the traced ${requests.modules[requests.counted]} requests.`);
    if (files) notes.push("The trace lacks some that the counters have.");
    if (choice.span) notes.push("Of a request at the edge, the chosen part of its bytes counts.");
    return { rows: sumRequests(requests, choice), notes };
  }
  notes.push("From the counters.");
  if (choice.span) {
    notes.push("They cannot be cut by time: a use of a file that overlaps counts whole.");
  }
  if (choice.ranks && files.rank.includes(-1)) {
    notes.push("A file that all ranks share has the totals of all.");
  }
  return { rows: sumCounters(files, choice), notes };
}

async function filesView(data, choice) {
  if (!data.requests && !data.files) return;
  const heading = element("h2");
  const note = element("p", { className: "note" });
  const list = table(FILE_COLUMNS, []);
  function update() {
    const { rows, notes } = chosenFiles(data, choice);
    const names = choice.finding === null ? null : filesOfFinding(data, choice.finding);
    const shown = names?.size ? rows.filter((file) => names.has(file.name)) : rows;
    if (names?.size === 0) notes.push("No file here shows the finding, so all are listed.");
    const chosen = choiceInWords(choice);
    heading.textContent = count(shown.length, "file") + (chosen ? ` for ${chosen}` : "");
    note.textContent = notes.join(" ");
    list.setRows(shown.sort((a, b) => b.seconds - a.seconds));
  }
  update();
  choice.onChange(update);
  const part = element("div", { className: "files" }, heading, list, note);
  document.getElementById("explorer").append(part);
}
