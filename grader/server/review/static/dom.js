// Finding things on the page, and bringing it up to date in place.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
export const page = () => $("#page");
export const isField = (element) => element.matches("textarea, input, select");

// A form gets `data-seen` when typing starts, and loses it once it is saved or cancelled.
export const UNSAVED = "form[data-seen]";
const OWN_ATTRIBUTES = ["open", "data-current"];

const isAlike = (old, fresh) => old.nodeName === fresh.nodeName && old.id === fresh.id;
export const isOwn = (node) => node.matches?.("[data-local]");
const holdsUnsaved = (node) => node.matches?.(`${UNSAVED}, :has(${UNSAVED})`);

// Make `old` like `fresh` in place, so that focus, scrolling and unsaved text all stay.
export function morph(old, fresh) {
  if (old.isEqualNode(fresh) || old.matches?.(UNSAVED)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (OWN_ATTRIBUTES.includes(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const left = [...old.childNodes].filter((node) => !isOwn(node));
  const drop = (nodes) => nodes.filter((node) => !holdsUnsaved(node)).forEach((node) => node.remove());
  for (const child of [...fresh.childNodes]) {
    const at = left.findIndex((node, index) => (child.id || index === 0) && isAlike(node, child));
    if (at < 0) {
      old.insertBefore(child, left[0] ?? null);
    } else {
      drop(left.splice(0, at));
      morph(left.shift(), child);
    }
  }
  drop(left);
}
