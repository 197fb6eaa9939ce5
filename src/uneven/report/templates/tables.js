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
  showItems();
}

for (const header of document.querySelectorAll(".sortable th")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  header.append(button);
  header.addEventListener("click", () => sortBy(header));
}

const PAGE = 50;
const [search, more] = [document.getElementById("search"), document.getElementById("more")];
const items = document.querySelector("#items tbody").rows;
let room = PAGE;

function matches(row, wanted) {
  return !wanted || [...row.querySelectorAll(".left")].some((cell) => cell.textContent.toLowerCase().includes(wanted));
}

function showItems() {
  const wanted = search.value.trim().toLowerCase();
  let found = 0;
  for (const row of items) {
    const isMatch = matches(row, wanted);
    found += isMatch;
    row.hidden = !isMatch || found > room;
  }
  more.hidden = found <= room;
  document.getElementById("found").textContent = wanted ? `${found} of ${items.length}` : "";
}

search.addEventListener("input", showItems);
more.addEventListener("click", () => {
  room += 4 * PAGE;
  showItems();
});
showItems();
