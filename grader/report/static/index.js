"use strict";
// Sorting and searching the table of students. Without this script the whole table still shows.
const root = document.documentElement;
root.classList.add("scripted");

// The view lasts as long as the tab does, so that it is the same on coming back to this page.
const VIEW = `view of ${location.pathname}`;

function savedView() {
  const fresh = { search: "", sorts: [], all: false };
  try {
    return { ...fresh, ...JSON.parse(sessionStorage.getItem(VIEW)) };
  } catch {
    return { ...fresh, ...history.state }; // the browser forbids storage
  }
}

function saveView(view) {
  try {
    sessionStorage.setItem(VIEW, JSON.stringify(view));
  } catch {
    history.replaceState(view, "");
  }
}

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
    const page = row.querySelector("a").getAttribute("href");
    return { row, cells, mistakes, page, words: fold(cells.slice(0, worded).join(" ")) };
  });
  const view = savedView();

  function matching() {
    const terms = fold(view.search).split(/\s+/);
    return students.filter(({ mistakes, words }) =>
      terms.every((term) => (/^mistake:\d+$/.test(term) ? mistakes : words).includes(term)),
    );
  }

  function count() {
    const total = body.rows.length;
    const shown = view.all ? total : Math.min(total, PAGE);
    root.classList.toggle("all", view.all);
    document.getElementById("shown").textContent = `Showing ${shown} of ${students.length}`;
    showAll.hidden = shown === total;
    showAll.textContent = `Show all ${total}`;
  }

  function update() {
    const rows = document.createDocumentFragment();
    body.replaceChildren();
    for (const { row } of matching()) rows.append(row);
    body.append(rows);
    count();
    saveView(view);
  }

  function sortBy([column, sign]) {
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = column < worded ? collator.compare : (a, b) => a - b;
    students.sort(({ cells: { [column]: a } }, { cells: { [column]: b } }) =>
      // An empty cell is not a zero: it goes last either way.
      a && b ? sign * compare(a, b) : !a - !b,
    );
  }

  function searchFor(text) {
    view.search = search.value = text;
    update();
  }

  // A staff page asks for "#after=ada.html", and is sent on to whoever follows in the table.
  function neighbour() {
    const [, direction, name] = location.hash.match(/^#(after|before)=(.+)$/) ?? [];
    if (!direction) return null;
    const isAsked = ({ page }) => page === `staff/${name}`;
    const listed = matching().some(isAsked) ? matching() : students;
    const place = listed.findIndex(isAsked);
    return listed[place + (direction === "after" ? 1 : -1)]?.page ?? "#students";
  }

  headings.forEach((heading, column) =>
    heading.addEventListener("click", () => {
      const sort = [column, heading.getAttribute("aria-sort") === "ascending" ? -1 : 1];
      view.sorts = [...view.sorts.filter(([other]) => other !== column), sort];
      sortBy(sort);
      update();
    }),
  );
  search.addEventListener("input", () => searchFor(search.value));
  for (const link of document.querySelectorAll("[data-search]")) {
    link.addEventListener("click", () => searchFor(link.dataset.search));
  }
  showAll.addEventListener("click", () => {
    view.all = true;
    count();
    saveView(view);
  });

  view.sorts = view.sorts.filter(([column]) => column < headings.length);
  view.sorts.forEach(sortBy);
  if (view.search || view.sorts.length) searchFor(view.search);
  else count();
  const next = neighbour();
  if (next) location.replace(next);
});
