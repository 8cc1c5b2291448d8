import "./enter.js"; // so whatever imports this runs once the page is there

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

/** HTML that the hub rendered, as nodes. */
export function fragment(html) {
  const holder = document.createElement("template");
  holder.innerHTML = html;
  localTimes(holder.content);
  return holder.content;
}

const { locale, zone } = document.body.dataset;

function format(options) {
  try {
    return new Intl.DateTimeFormat(locale?.replace("_", "-") || undefined, { timeZone: zone || undefined, ...options });
  } catch {
    return new Intl.DateTimeFormat(undefined, options); // a name that this browser doesn't know
  }
}

const day = format({ dateStyle: "medium" });
const short = format({ timeStyle: "short" });
const long = format({ dateStyle: "medium", timeStyle: "short" });

export function localTimes(root) {
  const today = day.format();
  for (const time of $$("time[datetime]", root)) {
    const instant = new Date(time.dateTime);
    if (isNaN(instant)) continue;
    time.title = long.format(instant);
    time.textContent = day.format(instant) === today ? short.format(instant) : time.title;
  }
}

/** Tell a screen reader, which is otherwise not told of changes. */
export function announce(text) {
  const region = $("#announcer");
  region.append(Object.assign(document.createElement("p"), { textContent: text }));
  if (region.children.length > 5) region.firstChild.remove();
}
