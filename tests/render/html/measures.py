"""What is wrong with the layout of the page that is open."""

_WORDS_BROKEN = """
const broken = [], walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
const range = document.createRange();
while (walker.nextNode()) {
  const node = walker.currentNode;
  if (!node.parentElement.checkVisibility() || node.parentElement.closest("svg")) continue;
  // A longer word may not fit on any line.
  for (const word of [...node.data.matchAll(/[\\w.:/]+/g)].filter((each) => each[0].length <= 29)) {
    range.setStart(node, word.index);
    range.setEnd(node, word.index + word[0].length);
    if (new Set([...range.getClientRects()].map((each) => each.top)).size > 1) broken.push(word[0]);
  }
}
return broken;
"""
_LABELS_ILLEGIBLE = """
return [...document.querySelectorAll("svg")].flatMap((picture) => {
  const labels = [...picture.querySelectorAll("text:not(.call text)")]
    .map((each) => [each.textContent, each.getBoundingClientRect()]).filter(([, box]) => box.width);
  const touch = (a, b) =>
    a !== b && a.left < b.right + 3 && b.left < a.right + 3 && a.top < b.bottom && b.top < a.bottom;
  return labels
    .filter(([, box]) => box.height < 11 || box.left < 0 || labels.some(([, other]) => touch(box, other)))
    .map(([text]) => text);
});
"""
_SCROLLING_SIDEWAYS = """
return [document.documentElement, ...document.querySelectorAll(".scroll")]
  .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.ariaLabel ?? "the page");
"""


def layout_faults(browser):
    browser.run("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    found = {
        "broken words": browser.run(_WORDS_BROKEN),
        "illegible labels": browser.run(_LABELS_ILLEGIBLE),
        "scrolls sideways": browser.run(_SCROLLING_SIDEWAYS),
    }
    return {name: each for name, each in found.items() if each}
