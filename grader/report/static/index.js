"use strict";
// Sorting and searching the table of students. Without this script the whole table still shows.
const root = document.documentElement;
root.classList.add("scripted");

document.addEventListener("DOMContentLoaded", () => {
  const PAGE = 200; // as in index.css
  const body = document.querySelector("tbody");
  const headings = [...document.querySelectorAll("thead th")];
  const search = document.getElementById("search");
  const showAll = document.getElementById("all");
  const collator = new Intl.Collator(undefined, { numeric: true });
  const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const worded = headings.filter((heading) => heading.classList.contains("words")).length;
  const students = [...body.rows].map((row) => {
    const cells = [...row.cells].map((cell) => cell.textContent.trim());
    const mistakes = (row.dataset.m ?? "").split(" ").map((number) => `mistake:${number}`);
    return { row, cells, mistakes, words: fold(cells.slice(0, worded).join(" ")) };
  });

  function count(matching) {
    const shown = root.classList.contains("all") ? matching : Math.min(matching, PAGE);
    document.getElementById("shown").textContent = `Showing ${shown} of ${students.length}`;
    showAll.hidden = shown === matching;
    showAll.textContent = `Show all ${matching}`;
  }

  function update() {
    const terms = fold(search.value).split(/\s+/);
    const rows = document.createDocumentFragment();
    body.replaceChildren();
    for (const { row, mistakes, words } of students) {
      if (terms.every((term) => words.includes(term) || mistakes.includes(term))) rows.append(row);
    }
    body.append(rows);
    count(body.rows.length);
  }

  function sortBy(column) {
    const sign = headings[column].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = column < worded ? collator.compare : (a, b) => a - b;
    students.sort(({ cells: { [column]: a } }, { cells: { [column]: b } }) =>
      // An empty cell is not a zero: it goes last either way.
      a && b ? sign * compare(a, b) : !a - !b,
    );
    update();
  }

  headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(column)));
  search.addEventListener("input", update);
  for (const link of document.querySelectorAll("[data-search]")) {
    link.addEventListener("click", () => {
      search.value = link.dataset.search;
      update();
    });
  }
  showAll.addEventListener("click", () => {
    root.classList.add("all");
    count(body.rows.length);
  });
  count(students.length);
});
