"use strict";
// Sorting and searching the table of students. Without this script the whole table still shows.
const root = document.documentElement;
root.classList.add("scripted");

// The view lasts as long as the tab does, so that it is the same on coming back to this page.
const VIEW = `view of ${location.pathname}`;

function savedView() {
  const fresh = { search: "", sorts: [], all: false, opened: null, place: null };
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
  const STUDENT_LINK = 'a[href^="staff/"]';
  const folds = [...document.querySelectorAll("details")];
  const table = document.querySelector(".scroll");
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

  const pagesOf = (some) => some.map(({ page }) => page);

  // The pages of the list that a link is in, unless that is the table.
  function listAround(link) {
    const list = link.closest("#look, [data-mistake]");
    if (!list) return null;
    const shown = [...list.querySelectorAll(STUDENT_LINK)].map((each) => each.getAttribute("href"));
    const sharers = students.filter(({ mistakes }) => mistakes.includes(list.dataset.mistake));
    return [...new Set([...shown, ...pagesOf(sharers)])];
  }

  // A staff page asks for "#after=ada.html", and is sent on to whoever follows in the opened list.
  function neighbour() {
    const [, direction, name] = location.hash.match(/^#(after|before)=(.+)$/) ?? [];
    if (!direction) return null;
    const page = `staff/${name}`;
    const lists = [view.opened ?? [], pagesOf(matching()), pagesOf(students)];
    const list = lists.find((pages) => pages.includes(page)) ?? [];
    return list[list.indexOf(page) + (direction === "after" ? 1 : -1)];
  }

  function notePlace() {
    view.place = { open: folds.map((each) => each.open), page: scrollY, table: [table.scrollLeft, table.scrollTop] };
    saveView(view);
  }

  function returnToPlace() {
    if (view.place?.open.length !== folds.length) return;
    history.scrollRestoration = "manual";
    history.replaceState(history.state, "", location.href.split("#")[0]);
    folds.forEach((each, index) => (each.open = view.place.open[index]));
    table.scrollTo(...view.place.table);
    scrollTo(0, view.place.page);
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
  document.addEventListener("click", ({ target }) => {
    if (!target.matches(STUDENT_LINK)) return;
    view.opened = listAround(target);
    saveView(view);
  });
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
  if (next) return location.replace(next);
  returnToPlace();
  addEventListener("pagehide", notePlace);
});
