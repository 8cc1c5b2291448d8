import "./enter.js"; // so whatever imports this runs once the page is there

export const isTouchScreen = matchMedia("(pointer: coarse)").matches;

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} root
 * @returns {T | null}
 */
export function optional(selector, root = document) {
  return root.querySelector(selector);
}

/**
 * An element that has to be there.
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} root
 * @returns {T}
 */
export function $(selector, root = document) {
  const found = root.querySelector(selector);
  if (!found) throw new Error(`The page has no ${selector}.`);
  return /** @type {T} */ (found);
}

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} root
 * @returns {T[]}
 */
export function $$(selector, root = document) {
  return /** @type {T[]} */ ([...root.querySelectorAll(selector)]);
}

/**
 * The element around the event's target that fits the selector.
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function targeted(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}

/** A `data-` attribute of the element, or of the nearest around it. @param {Element} element @param {string} name */
export function data(element, name) {
  return element.closest(`[data-${name}]`)?.getAttribute(`data-${name}`) ?? "";
}

/** A copy of what a <template> holds. @param {string} selector */
export function fromTemplate(selector) {
  /** @type {HTMLTemplateElement} */
  const template = $(selector);
  return $("*", document.importNode(template.content, true));
}

/** HTML that the hub rendered, as nodes. @param {string} html */
export function fragment(html) {
  const holder = document.createElement("template");
  holder.innerHTML = html;
  localTimes(holder.content);
  return holder.content;
}

const { locale, zone } = document.body.dataset;

/** @param {Intl.DateTimeFormatOptions} options */
function format(options) {
  try {
    return new Intl.DateTimeFormat(locale?.replace("_", "-") || undefined, { timeZone: zone || undefined, ...options });
  } catch {
    return new Intl.DateTimeFormat(undefined, options); // a name that this browser doesn't know
  }
}

const day = format({ dateStyle: "medium" });
const short = format({ timeStyle: "short" });
const exact = format({ timeStyle: "medium" });
const long = format({ dateStyle: "medium", timeStyle: "short" });

/** @param {ParentNode} root */
export function localTimes(root) {
  const today = day.format();
  for (const time of $$("time[datetime]", root)) {
    const instant = new Date(time.getAttribute("datetime") ?? "");
    if (Number.isNaN(instant.getTime())) continue;
    time.title = long.format(instant);
    if (time.closest(".timeline")) time.textContent = exact.format(instant);
    else time.textContent = day.format(instant) === today ? short.format(instant) : time.title;
  }
}

/** @param {string} text */
const paragraph = (text) => Object.assign(document.createElement("p"), { textContent: text });

/** Tell a screen reader, which is otherwise not told of changes. @param {string} text */
export function announce(text) {
  const region = $("#announcer");
  region.append(paragraph(text));
  if (region.children.length > 5) region.firstChild?.remove();
}

/** Show what the hub said, at the top of the page. @param {string[]} remarks */
export function tell(remarks) {
  $("#remarks").replaceChildren(...remarks.map(paragraph));
}
