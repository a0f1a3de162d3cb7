// Starts the explorer: decodes the data, draws each view, and links the page's text to them.
/* global choice, decode, element, filesView, flameView, sortPageTable, timelineView */

const explorerRoot = document.getElementById("explorer");

function showFailure(error) {
  console.error(error);
  explorerRoot.querySelector(".failure")?.remove();
  const text = `The explorer failed (${error}). The text and tables of this page do not need it.`;
  explorerRoot.prepend(element("p", { className: "warning failure" }, text));
}

/** Let a click on a finding's heading choose that finding, and a second click let go of it. */
function linkFindings() {
  const headings = [...document.querySelectorAll("[data-finding]")];
  for (const heading of headings) {
    heading.append(" ", element("button", { className: "evidence" }));
    heading.addEventListener("click", () => {
      const finding = Number(heading.dataset.finding);
      if (finding === choice.finding) return choice.set({ finding: null });
      explorerRoot.scrollIntoView();
      return choice.set({ finding, span: null, ranks: null });
    });
  }
  function mark() {
    for (const heading of headings) {
      heading.classList.toggle("chosen", Number(heading.dataset.finding) === choice.finding);
      heading.lastChild.ariaLabel = "Show or hide the evidence";
    }
  }
  mark();
  choice.onChange(mark);
}

async function startExplorer() {
  document.querySelectorAll("table").forEach(sortPageTable);
  const data = await decode(document.getElementById("explorer-data").textContent);
  choice.allRanks = data.ranks;
  window.explorer = { data, choice };
  explorerRoot.append(...data.notes.map((note) => element("p", { className: "note" }, note)));
  for (const view of [timelineView, flameView, filesView]) {
    await view(data, choice).catch(showFailure);
  }
  linkFindings();
  explorerRoot.dataset.drawn = 0;
  choice.onChange(async () => {
    await new Promise(requestAnimationFrame);
    explorerRoot.dataset.drawn++;
  });
  explorerRoot.dataset.ready = "";
}

window.addEventListener("error", (event) => event.error && showFailure(event.error));
window.addEventListener("unhandledrejection", (event) => showFailure(event.reason));
startExplorer();
