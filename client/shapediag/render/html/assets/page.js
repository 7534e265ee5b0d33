"use strict";

// A path may be typed with more folders than the page has, as a terminal prints it.
function knownEnding(word, places) {
  const endings = places.filter((place) => word.endsWith(`/${place}`));
  return endings.sort((a, b) => b.length - a.length)[0] ?? word;
}

// The numbers of an id or a place are whole: 0/0:g1 is not in 0/0:g12, nor in 10/0:g1.
function pattern(word) {
  const whole = /[:/]/.test(word);
  const before = whole && /^\d/.test(word) ? "(?<!\\d)" : "";
  const after = whole && /\d$/.test(word) ? "(?!\\d)" : "";
  return new RegExp(before + word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + after);
}

for (const input of document.querySelectorAll("input[data-table]")) {
  const table = document.getElementById(input.dataset.table);
  const rows = [...table.tBodies[0].rows];
  const placesIn = (within) => [...within.querySelectorAll(".place")].map((each) => each.title.toLowerCase());
  const texts = rows.map((row) => [row.textContent.toLowerCase(), ...placesIn(row)].join(" "));
  const places = [...new Set(placesIn(table).flatMap((each) => [each, each.replace(/:\d+$/, "")]))];
  const box = input.closest(".filter");
  const apply = () => {
    const words = input.value.toLowerCase().replaceAll("\\", "/").split(/\s+/);
    const patterns = words.map((word) => pattern(knownEnding(word.replace(/[,:]$/, ""), places)));
    rows.forEach((row, index) => (row.hidden = !patterns.every((each) => each.test(texts[index]))));
    box.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  };
  input.addEventListener("input", apply);
  // On the way back to the page, a browser fills the box in again and sends no input event.
  input.addEventListener("change", apply);
  addEventListener("pageshow", () => {
    apply();
    setTimeout(apply);
  });
  box.hidden = false;
  apply();
}

// A selection loses the last newline and each carriage return, and git needs both.
document.addEventListener("copy", (event) => {
  const selection = getSelection();
  const selected = selection.toString().trim();
  for (const block of document.querySelectorAll("pre[data-exact]")) {
    if (selection.containsNode(block, true) && selected === block.innerText.trim()) {
      event.clipboardData.setData("text/plain", JSON.parse(block.dataset.exact));
      event.preventDefault();
    }
  }
});
for (const button of document.querySelectorAll("button.copy")) {
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(button.nextElementSibling);
    // Unlike navigator.clipboard, this also works on a page that is served without TLS.
    const copied = document.execCommand("copy");
    if (copied) getSelection().removeAllRanges();
    button.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
  button.hidden = false;
}

// Not every browser opens a folded section to show the target of a link.
function reveal(target) {
  const inside = target?.closest("summary")?.parentElement.parentElement ?? target;
  for (let fold = inside?.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    fold.open = true;
  }
  return target;
}

// Opening a fold moves all that is below it, so Back goes to the link itself and not to a scroll position.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  history.replaceState({ link: [...document.links].indexOf(link), top: link.getBoundingClientRect().top, scrolled: scrollY }, "");
  reveal(document.getElementById(link.hash.slice(1)));
});
function returnToLink() {
  const left = history.state;
  const link = left && document.links[left.link];
  if (!link) return;
  history.replaceState(null, "");
  const restore = () => {
    reveal(link).focus({ preventScroll: true });
    // The menu stays in view, so its links say nothing of where the reader was.
    if (link.closest("nav")) scrollTo(0, left.scrolled);
    else scrollBy(0, link.getBoundingClientRect().top - left.top);
  };
  restore();
  // The browser may put its own position back after the event.
  requestAnimationFrame(restore);
}
addEventListener("popstate", returnToLink);
addEventListener("pageshow", returnToLink);

const target = reveal(document.getElementById(location.hash.slice(1)));
if (performance.getEntriesByType("navigation")[0]?.type !== "back_forward") target?.scrollIntoView();
