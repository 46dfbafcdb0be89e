// What the pages that issue keys do in the browser.
"use strict";

// data-copies="ID": copy that element's text. Without HTTPS there is no clipboard, so select it.
document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copies]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copies);
  try {
    await navigator.clipboard.writeText(source.textContent);
  } catch {
    return getSelection().selectAllChildren(source);
  }
  button.dataset.label ??= button.textContent;
  button.textContent = button.dataset.done;
  setTimeout(() => (button.textContent = button.dataset.label), 2000);
});

// data-confirms="QUESTION" on a form whose change cannot be taken back.
document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirms;
  if (question && !confirm(question)) event.preventDefault();
});
