// Adding and removing the rows of a list of values. The server draws the rows, and a blank one.
"use strict";

(() => {
  function addRow(table, key) {
    const [rows, blank] = table.children;
    rows.insertAdjacentHTML("beforeend", blank.innerHTML.replaceAll(table.dataset.placeholder, key));
    return rows.lastElementChild;
  }

  document.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-adds-row], [data-removes-row]");
    if (!button) return;
    const table = button.closest("[data-table]");
    if ("addsRow" in button.dataset) {
      const key = `n${crypto.getRandomValues(new Uint32Array(1))[0] % 1e9}`;
      addRow(table, key).querySelector("input, select, textarea, button").focus();
    } else {
      table.lastElementChild.focus();
      button.parentElement.remove();
    }
    table.dispatchEvent(new Event("input", { bubbles: true }));
  });
})();
