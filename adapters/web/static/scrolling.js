// The only code that scrolls the conversation. It follows the end until the user moves up, and again once they return.
import { $, $$, data, optional } from "./dom.js";

const NEAR_PX = 24;
const view = $("#conversation");
const latest = optional("#latest");
const hasEnd = Boolean(data(view, "cursor")); // a look at the past, from a search, has none
let isFollowing = hasEnd;
let lastTop = 0;

const lowestTop = () => view.scrollHeight - view.clientHeight;

/** @param {boolean} wanted */
function setFollowing(wanted) {
  isFollowing = wanted && hasEnd;
  if (latest) latest.hidden = isFollowing;
}

/** See whether the user has scrolled. Content that shrinks moves the view up too, but only as far as its new end. */
function noticeUser() {
  const top = view.scrollTop;
  if (top > lastTop && lowestTop() - top < NEAR_PX) setFollowing(true);
  else if (top < Math.min(lastTop, lowestTop()) - 1) setFollowing(false);
  lastTop = top;
}

/** @param {number} top */
function moveTo(top) {
  view.scrollTop = top;
  lastTop = view.scrollTop;
}

/** Make a change to the page. No movement that it causes is taken for the user's. @param {() => void} change */
export function around(change) {
  noticeUser();
  change();
  if (lowestTop() <= 0) setFollowing(true);
  moveTo(isFollowing ? lowestTop() : view.scrollTop);
}

/** Add something above what is on screen, which stays where it is. @param {() => void} change */
export function above(change) {
  around(() => {
    const below = view.scrollHeight - view.scrollTop;
    change();
    moveTo(view.scrollHeight - below);
  });
}

export function follow() {
  setFollowing(true);
  moveTo(lowestTop());
}

/** For what unfolds, which is to be read from its top. */
export const stay = () => setFollowing(false);

/** @param {Element} element @param {ScrollLogicalPosition} block */
export function reveal(element, block) {
  element.scrollIntoView({ block });
  lastTop = view.scrollTop;
  setFollowing(lowestTop() - lastTop < 1);
}

view.addEventListener("scroll", noticeUser);
latest?.addEventListener("click", follow);
const sizes = new ResizeObserver(() => around(() => {})); // a picture has loaded, or the keyboard has come up
for (const each of [view, ...$$(":scope > div", view)]) sizes.observe(each);
moveTo(isFollowing ? lowestTop() : 0);
