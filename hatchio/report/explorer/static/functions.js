// The table of functions, and the callers, callees and source lines of a chosen one.
/* global element, percent, table */
/* exported functionLabel, functionPlace, signed, functionTables */

/** A function's name. A module's own code is named by its file. */
function functionLabel({ name, file }, index) {
  if (name[index] !== "<module>") return name[index];
  const isPackage = /__(init|main)__\.py$/.test(file[index]);
  return (
    file[index]
      .split(/[/\\]/)
      .slice(isPackage ? -2 : -1)
      .join("/") || name[index]
  );
}

/** The end of the path of a function's file. */
function functionPlace({ file }, index) {
  return file[index].split(/[/\\]/).slice(-2).join("/");
}

function signed(change, format) {
  return change ? `${change > 0 ? "+" : "−"}${format(Math.abs(change))}` : format(0);
}

/**
 * The tables under the flame graph. `onChoose(function)` hears of a click on a row. The result
 * has their `element`, `list(sums, format, isMatch)` and `detail(function)`.
 */
function functionTables({ functions, frames, samples }, onChoose) {
  const isComparison = Boolean(samples.side);
  let sums, format, all;

  const change = (amounts) => amounts[1] - amounts[0];
  const weight = (amounts) => (isComparison ? Math.abs(change(amounts)) : amounts[0]);
  const byWeight = (rows, part) =>
    rows.sort((a, b) => weight(b[part]) - weight(a[part]) || weight(b.total) - weight(a.total));
  const amountColumn = (title, value) => ({ title, value, format: (amount) => format(amount) });

  function changeColumn(title, part) {
    function cell(amount) {
      const className = { 1: "more-after", "-1": "less-after" }[Math.sign(amount)] ?? "";
      return element("span", { className }, signed(amount, format));
    }
    return { title, value: (row) => change(row[part]), format: cell };
  }

  /** The columns for the rows' `own` or `total`. Shares are of `whole()`. */
  function amountColumns(title, part, whole) {
    if (!isComparison) {
      const share = { title: "share", value: (row) => row[part][0] / whole(), format: percent };
      return [amountColumn(title, (row) => row[part][0]), share];
    }
    return [
      amountColumn(`${title} before`, (row) => row[part][0]),
      amountColumn("after", (row) => row[part][1]),
      changeColumn("change", part),
    ];
  }

  const nameColumn = (title) => ({ title, value: (row) => functionLabel(functions, row.key) });
  const choose = (row) => onChoose(row.key);
  const list = table(
    [
      nameColumn("function"),
      { title: "file", value: (row) => functionPlace(functions, row.key) },
      ...amountColumns("own", "own", () => sums.whole[0]),
      ...amountColumns("inclusive", "total", () => sums.whole[0]),
    ],
    [],
    choose,
  );
  list.id = "functions";
  const details = element("div", { id: "function" });

  function detail(chosen) {
    const row = all.find(({ key }) => key === chosen);
    details.hidden = !row;
    if (!row) return;
    const amounts = amountColumns("inclusive", "total", () => row.total[0]);
    function part(id, columns, rows, onClick) {
      if (!rows.length) return "";
      return Object.assign(table([...columns, ...amounts], byWeight(rows, "total"), onClick), {
        id,
      });
    }
    const source = {
      title: "source",
      value: ({ key }) => frames.text[key],
      format: (text) => element("code", {}, text),
    };
    const lineColumns = [{ title: "line", value: ({ key }) => frames.line[key] }, source];
    const lines = sums.lines(chosen).filter(({ key }) => frames.line[key] > 0);
    const inWords = (sides) => sides.map(format).join(" → ");
    const shares = isComparison ? "" : " The shares below are of the inclusive amount.";
    details.replaceChildren(
      element("button", { className: "close", onclick: () => onChoose(-1) }, "Close"),
      element("h3", {}, functionLabel(functions, chosen)),
      element("p", { className: "note" }, functions.file[chosen]),
      element("p", {}, `Own ${inWords(row.own)}, inclusive ${inWords(row.total)}.${shares}`),
      element(
        "div",
        { className: "tables" },
        part("callers", [nameColumn("called by")], sums.callers(chosen), choose),
        part("callees", [nameColumn("calls")], sums.callees(chosen), choose),
        part("lines", lineColumns, lines),
      ),
    );
  }

  return {
    element: element("div", { className: "functions" }, list, details),
    detail,
    list(newSums, newFormat, isMatch) {
      if (sums !== newSums) all = byWeight(newSums.functions(), "own");
      sums = newSums;
      format = newFormat;
      const rows = isMatch ? all.filter((row) => isMatch[row.key]) : all;
      list.setRows(rows);
      list.hidden = !rows.length;
      return rows.length;
    },
  };
}
