"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

function compare(first, second) {
  const [a, b] = [first, second].map((text) => parseFloat(text.replace(/,(?=\d{3})/g, "")));
  return a - b || collator.compare(first, second);
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const ascending = header.getAttribute("aria-sort") !== "ascending";
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const keyed = [...body.rows].map((row) => [row.cells[header.cellIndex].textContent.trim(), row]);
  keyed.sort(([a], [b]) => (a === "") - (b === "") || (ascending ? compare(a, b) : compare(b, a)));
  body.replaceChildren(...keyed.map(([, row]) => row));
}

for (const header of document.querySelectorAll(".sortable th")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  header.append(button);
  header.addEventListener("click", () => sortBy(header));
}

const rows = [...document.querySelectorAll("#items tbody tr")].map((row) => [
  row,
  [...row.querySelectorAll(".left")].map((cell) => cell.textContent.toLowerCase()).join("\n"),
]);

document.getElementById("search").addEventListener("input", (event) => {
  const wanted = event.target.value.trim().toLowerCase();
  for (const [row, text] of rows) row.hidden = !text.includes(wanted);
  const found = rows.filter(([row]) => !row.hidden).length;
  document.getElementById("found").textContent = wanted ? `${found} of ${rows.length}` : "";
});
