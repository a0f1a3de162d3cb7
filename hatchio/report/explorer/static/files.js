// The table of files, summed for the reader's choice.
/* global choiceInWords, count, element, isBin, isEvidence, seconds, size, table */
/* exported filesView */

const FILE_COLUMNS = [
  { title: "file", value: (file) => file.name },
  { title: "layer", value: (file) => file.layer },
  { title: "reads", value: (file) => file.reads, format: (reads) => count(reads) },
  { title: "read", value: (file) => file.read, format: size },
  { title: "writes", value: (file) => file.writes, format: (writes) => count(writes) },
  { title: "written", value: (file) => file.written, format: size },
  { title: "time", value: (file) => file.seconds, format: seconds },
];

/** The sums of one file in one layer, which start at zero. */
function sumsOf(files, name, layer) {
  const key = `${layer}\n${name}`;
  if (!files.has(key)) {
    files.set(key, { name, layer, reads: 0, read: 0, writes: 0, written: 0, seconds: 0 });
  }
  return files.get(key);
}

/** A request that is partly chosen counts as one, with that part of its bytes and its time. */
function sumRequests(requests, choice, finding) {
  const { start, end, rank, rankStep, module } = requests;
  const files = new Map();
  for (let row = 0; row < start.length; row++) {
    if (finding !== null && !isEvidence(requests, row, finding)) continue;
    const share = choice.shareOf(start[row], end[row], rank[row], rankStep);
    if (!share) continue;
    const sums = sumsOf(files, requests.files[requests.file[row]], requests.modules[module[row]]);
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
function sumCounters(records, choice, finding) {
  const files = new Map();
  records.name.forEach((name, row) => {
    if (finding !== null && !isEvidence(records, row, finding)) return;
    if (!choice.shareOf(records.start[row], records.end[row], records.rank[row])) return;
    const sums = sumsOf(files, name, records.layer[row]);
    for (const key of ["reads", "read", "writes", "written", "seconds"]) {
      sums[key] += records[key][row];
    }
  });
  return [...files.values()];
}

function showsFinding(rows, finding) {
  return finding !== null && rows?.evidence.some((_, row) => isEvidence(rows, row, finding));
}

/** Whether the trace answers for the choice. A finding is shown by what it was found in. */
function isOfTrace({ requests, files }, { span, ranks }, finding) {
  if (!requests || !files) return !files;
  if (finding !== null) return !showsFinding(files, finding);
  return Boolean(span || files.isCut || (files.isTraced && (ranks || files.isOfRanks)));
}

/** The files for the choice, and sentences on where their figures come from. */
function chosenFiles(data, choice) {
  const { requests, files } = data;
  const isShown = [requests, files].some((rows) => showsFinding(rows, choice.finding));
  const finding = isShown ? choice.finding : null;
  const notes = finding === choice.finding ? [] : ["No file shows the finding, so all are listed."];
  if (isOfTrace(data, choice, finding)) {
    notes.push("From the trace, which has only the reads and writes of POSIX and MPI-IO.");
    if (files && !files.isTraced) notes.push("It lacks some that the counters have.");
    if (choice.span) notes.push("Of a request at the edge, the chosen part of its bytes counts.");
    return { rows: sumRequests(requests, choice, finding), notes };
  }
  notes.push("From the counters.");
  if (choice.span || files.isCut) {
    notes.push("They cannot be cut by time: a use of a file that overlaps counts whole.");
  }
  if (choice.ranks && files.rank.includes(-1)) {
    notes.push("A file that all ranks share has the totals of all.");
  }
  return { rows: sumCounters(files, choice, finding), notes };
}

async function filesView(data, choice) {
  if (!data.requests && !data.files) return;
  const heading = element("h2");
  const note = element("p", { className: "note" });
  const list = table(FILE_COLUMNS, []);
  function update() {
    const { rows, notes } = chosenFiles(data, choice);
    const { size: named } = new Set(rows.map((file) => file.name));
    if (named < rows.length) notes.push("A layer calls those below it, so do not add them.");
    const chosen = choiceInWords(choice);
    heading.textContent = count(named, "file") + (chosen ? ` for ${chosen}` : "");
    note.textContent = notes.join(" ");
    list.setRows(rows.sort((a, b) => b.seconds - a.seconds));
  }
  update();
  choice.onChange(update);
  const part = element("div", { className: "files" }, heading, list, note);
  document.getElementById("explorer").append(part);
}
