// Marks the words of a search in the record that it found.

/** Without case and accents, and as long as it was, so that places in it are places in the text. @param {string} text */
const folded = (text) => text.replace(/./gs, (letter) => letter.normalize("NFD").toLowerCase().charAt(0));

/** The marks, in order. @param {HTMLElement} root @param {RegExp} pattern */
function markEach(root, pattern) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const ranges = [];
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    if (!node.parentElement?.closest(".body, .narration .prose")) continue;
    for (const match of folded(node.textContent ?? "").matchAll(pattern)) {
      ranges.push({ node, start: match.index, end: match.index + match[0].length });
    }
  }
  const marks = [];
  for (const { node, start, end } of ranges.slice(0, 200).reverse()) {
    const range = new Range();
    range.setStart(node, start);
    range.setEnd(node, end);
    const mark = document.createElement("mark");
    range.surroundContents(mark);
    marks.unshift(mark);
  }
  return marks;
}

/** The best match: the whole phrase, or else the longest of its words. @param {HTMLElement} record @param {string} query */
export function mark(record, query) {
  const words = (query.match(/[\p{L}\p{N}\p{M}]+/gu) ?? []).map(folded);
  if (!words.length) return undefined;
  const [phrase] = markEach(record, new RegExp(words.join("[^\\p{L}\\p{N}]*"), "gu"));
  const longestFirst = words.toSorted((a, b) => b.length - a.length);
  return phrase ?? longestFirst.flatMap((word) => markEach(record, new RegExp(word, "gu")))[0];
}
