// What Unfold's own markup lacks for the keyboard and for screen readers.
"use strict";

// It answers clicks on spans, divs and links with no address: the themes, the filters, closing the menu.
function actAsButton(element) {
  element.tabIndex = 0;
  element.role = "button";
  element.addEventListener("keydown", (event) => {
    if (event.target !== element || !["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    element.click();
  });
}

// An icon is a word in a special font. Beside a label, that word is noise.
function silence(icon) {
  const holder = icon.closest("a, button, h1, [role=button]");
  const isNamed = holder?.ariaLabel || holder?.title || holder?.textContent.trim() !== icon.textContent.trim();
  if (isNamed) icon.ariaHidden = "true";
}

document.addEventListener("DOMContentLoaded", () => {
  for (const element of document.querySelectorAll("#page [x-on\\:click]:not(button, [href], :empty)")) actAsButton(element);
  document.querySelectorAll(".material-symbols-outlined").forEach(silence);
  document.getElementById("searchbar")?.setAttribute("aria-label", document.getElementById("searchbar").placeholder);
  Object.assign(document.getElementById("content") ?? {}, { role: "main", tabIndex: -1 });
});
