// @ts-check
"use strict";

/** @type {{postMessage(message: {line: number, file?: string}): void} | undefined} */
const editor = /** @type {any} */ (globalThis).acquireVsCodeApi?.();

/** @param {HTMLElement} row */
function choose(row) {
  document.querySelector(".chosen")?.classList.remove("chosen");
  row.classList.add("chosen");
  if (row.dataset.line) editor?.postMessage({ line: Number(row.dataset.line), file: row.dataset.file });
}

/** @param {HTMLElement} section */
function connect(section) {
  const find = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (section.querySelector(selector));
  const rows = /** @type {NodeListOf<HTMLElement>} */ (section.querySelectorAll(".i"));
  const chart = find(".chart");
  const axis = find(".axis");
  const cursor = find(".cursor");
  const readout = find("output");
  const cycles = Number(chart.dataset.cycles);
  if (rows.length === 0) return;

  /** The last row that starts at or before the pointer's cycle. @param {MouseEvent} event */
  function rowAt(event) {
    const box = axis.getBoundingClientRect();
    const cycle = Math.min(((event.clientX - box.left) / box.width) * cycles, cycles - 1);
    let low = 0;
    for (let high = rows.length; high - low > 1; ) {
      const middle = (low + high) >> 1;
      if (Number(rows[middle].dataset.at) <= cycle) low = middle;
      else high = middle;
    }
    return rows[low];
  }

  /** @param {HTMLElement} row */
  function show(row) {
    const [place, cycle, , , live] = Array.from(row.children, (cell) => cell.textContent);
    const text = row.lastElementChild?.textContent;
    cursor.hidden = false;
    cursor.style.left = `${axis.offsetLeft + (Number(cycle) / cycles) * axis.offsetWidth}px`;
    readout.textContent = `${row.dataset.line ? "line" : "offset"} ${place}, cycle ${cycle}, ${live} live:  ${text}`;
  }

  /** @param {HTMLElement} row */
  function reveal(row) {
    row.style.scrollMarginTop = `${find(".overview").offsetHeight}px`;
    row.scrollIntoView({ block: "center" });
  }

  // A webview has no size yet while it loads.
  const first = section.querySelector(".chosen");
  const sized = new ResizeObserver(() => {
    if (!(first instanceof HTMLElement) || innerHeight === 0) return;
    sized.disconnect();
    reveal(first);
    show(first);
  });
  sized.observe(section);

  chart.addEventListener("mousemove", (event) => show(rowAt(event)));
  chart.addEventListener("click", (event) => {
    const row = rowAt(event);
    reveal(row);
    choose(row);
  });
  section.addEventListener("click", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    if (target.matches(".more")) {
      target.previousElementSibling?.querySelector("[hidden]")?.removeAttribute("hidden");
      target.remove();
    }
    if (!target.matches("a[data-row]")) return;
    event.preventDefault();
    // VS Code would treat the link as one to follow.
    event.stopPropagation();
    const { row, path, source } = target.dataset;
    if (editor && path) return editor.postMessage({ line: Number(source), file: path });
    for (const act of [reveal, choose, show]) act(rows[Number(row)]);
  });
  for (const [name, act] of /** @type {const} */ ([["mouseover", show], ["click", choose]])) {
    find(".rows").addEventListener(name, (event) => {
      const row = /** @type {HTMLElement} */ (event.target).closest(".i");
      if (row instanceof HTMLElement) act(row);
    });
  }
}

document.querySelectorAll("section").forEach(connect);
