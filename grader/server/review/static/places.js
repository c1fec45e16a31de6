// Where the marker was in each list of the class, so that going back to it loses nothing.

import { $ } from "./dom.js";

const places = new Map();

// A search and a page of the table are places within one list.
function listOf(url) {
  const { pathname, searchParams } = new URL(url);
  return [pathname, ...["show", "criterion", "hide"].map((name) => searchParams.get(name))].join(" ");
}

export function notePlace(url) {
  const kept = new URL(url);
  kept.searchParams.delete("done");
  if ($("#class")) places.set(listOf(url), { url: kept.href, scroll: scrollY });
}

// From another page, a link to a list leads to the part of it that was last open.
export const lastVisit = (url) => (!$("#class") && places.get(listOf(url))?.url) || url;

export function returnToPlace(url) {
  const place = places.get(listOf(url));
  scrollTo(0, place?.url === url ? place.scroll : 0);
}
