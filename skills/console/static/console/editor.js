// The skill editor in the browser. The server works out everything that needs the definition.
"use strict";

(() => {
  const form = document.getElementById("editor");
  const PAUSE = 300; // ms without typing before the server is asked
  const lastBox = new WeakMap();
  let unsaved = "unsaved" in form.dataset;
  let timer;
  let awaited = ""; // the id of the box to focus, once the server has drawn it

  const contents = () => new URLSearchParams(new FormData(form)).toString();

  function valueOf(name) {
    const control = form.elements[name];
    return control.type === "checkbox" && !control.checked ? "" : control.value;
  }

  // data-when="kind=http prompt|other=on": shown while a control holds one of these values.
  function showWhatApplies() {
    for (const element of form.querySelectorAll("[data-when]")) {
      element.hidden = !element.dataset.when.split("|").some((condition) => {
        const [name, values] = condition.split("=");
        return values.split(" ").includes(valueOf(name));
      });
    }
  }

  // A mistake is never left folded away, even in a field that no longer applies.
  function revealMistakes() {
    for (const mistake of form.querySelectorAll(".cs-error")) {
      for (let it = mistake; it !== form; it = it.parentElement) {
        if (it.matches("details")) it.open = true;
        it.hidden = false;
      }
    }
  }

  // data-fresh: advice, chips and whatever else follows from other fields.
  async function refresh() {
    const sent = contents();
    const body = new URLSearchParams(`${sent}&refresh=`);
    const response = await fetch(location.href, { method: "POST", body }).catch(() => null);
    if (!response?.ok || response.redirected) return; // saving will say what is wrong
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (sent !== contents()) return; // more was typed, and another request is due
    page.querySelectorAll(".cs-error").forEach((mistake) => mistake.remove());
    page.querySelectorAll("[aria-invalid]").forEach((box) => box.removeAttribute("aria-invalid"));
    page.querySelectorAll("[data-fresh], template").forEach(takeOver);
    document.getElementById(awaited)?.focus();
    awaited = "";
    for (const box of page.querySelectorAll("input[placeholder]")) {
      document.getElementById(box.id)?.setAttribute("placeholder", box.placeholder);
    }
  }

  function outline(element) {
    const copy = element.cloneNode(true);
    copy.querySelectorAll(".cs-error").forEach((mistake) => mistake.remove());
    const controls = [...copy.querySelectorAll("input, button")];
    const names = controls.map((it) => it.name || it.dataset.inserts);
    return `${copy.textContent.replace(/\s+/g, " ")} ${names}`;
  }

  function takeOver(fresh) {
    const old = document.getElementById(fresh.id);
    if (!old || (!old.matches("template") && outline(old) === outline(fresh))) return;
    const focused = document.activeElement;
    const { selectionStart, selectionEnd } = focused;
    old.replaceWith(document.adoptNode(fresh));
    if (focused.isConnected) return;
    const twin = document.getElementById(focused.id);
    twin?.focus({ preventScroll: true });
    if (["text", "textarea"].includes(twin?.type)) twin.setSelectionRange(selectionStart, selectionEnd);
  }

  function onEdit(event) {
    unsaved = true;
    showWhatApplies();
    clearTimeout(timer);
    // Replacing a box would break off a word that is still being composed.
    if (!form.elements.start || event?.isComposing) return;
    // data-builds: what is chosen in here decides which boxes come next.
    const isWaitedFor = awaited || event?.target.matches("[data-builds] select");
    timer = setTimeout(refresh, isWaitedFor ? 0 : PAUSE);
  }

  const newKey = () => `n${crypto.getRandomValues(new Uint32Array(1))[0] % 1e9}`;

  // What a condition's row offers depends on where it is, so the server draws it.
  function addClause(table, kind) {
    const prefix = `${table}-${newKey()}`;
    const marker = { type: "hidden", name: `${prefix}-kind`, value: kind };
    const input = Object.assign(document.createElement("input"), marker);
    const rows = document.getElementById(table);
    rows.append(input, "…"); // the dots show it coming, and make the server's rows differ from these
    awaited = `id_${prefix}-${{ test: "a0", group: "joiner", range: "quantifier", code: "cel" }[kind]}`;
    onEdit();
  }

  function addRow(table) {
    const rows = document.getElementById(table);
    const key = newKey();
    const blank = document.getElementById(`blank-${table}`).innerHTML;
    rows.insertAdjacentHTML("beforeend", blank.replaceAll("__key__", key));
    onEdit();
    rows.lastElementChild.querySelector("input:not([type=hidden]), select").focus();
  }

  function removeRow(row) {
    form.querySelector(`[data-adds="${row.parentElement.id}"]`).focus();
    row.remove();
    onEdit();
  }

  function boxesIn(group) {
    const scoped = group.querySelector("[data-target], [data-rows]") ? "[data-target]" : "";
    return [...group.querySelectorAll(`${scoped} :is(input, textarea):enabled`)];
  }

  function insert(chip) {
    const group = chip.closest("[data-worded]");
    const boxes = boxesIn(group);
    const used = boxes.find((box) => box.id === lastBox.get(group));
    const box = used ?? boxes.find((it) => !it.value) ?? boxes.at(-1);
    if (!box) return;
    const [start, end] = used ? [box.selectionStart, box.selectionEnd] : [Infinity, Infinity];
    const within = (position) => Math.min(position, box.value.length);
    box.setRangeText(chip.dataset.inserts, within(start), within(end), "end");
    box.focus();
    onEdit();
  }

  form.addEventListener("input", onEdit);
  form.addEventListener("compositionend", onEdit);
  form.addEventListener("focusin", ({ target }) => {
    const group = target.closest("[data-worded]");
    if (group && target.matches("input, textarea")) lastBox.set(group, target.id);
  });
  form.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button?.dataset.kind) addClause(button.dataset.adds, button.dataset.kind);
    else if (button?.dataset.adds) addRow(button.dataset.adds);
    else if (button?.dataset.inserts) insert(button);
    else if (button && "removes" in button.dataset) removeRow(button.parentElement);
  });
  form.addEventListener("submit", () => {
    unsaved = false;
    clearTimeout(timer);
  });
  window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  showWhatApplies();
  revealMistakes();
})();
