// The skill editor in the browser. The server works out everything that needs the definition.
"use strict";

(() => {
  const form = document.getElementById("editor");
  const PAUSE = 300; // ms without typing before the server is asked
  const lastBox = new WeakMap();
  let unsaved = "unsaved" in form.dataset;
  let timer;
  let changes = 0; // so far. Each has a refresh of its own coming.
  let awaited = ""; // the id of the box to focus, once the server has drawn it

  const contents = () => new URLSearchParams(new FormData(form)).toString();

  function valueOf(name) {
    const control = form.elements[name];
    return !control || (control.type === "checkbox" && !control.checked) ? "" : control.value;
  }

  function holds(condition) {
    const [name, values] = condition.split("=");
    return values === "*" ? valueOf(name) !== "" : values.split(" ").includes(valueOf(name));
  }

  // data-when="kind=http prompt|other=on&third=*": shown while a control holds one of these values.
  // | is or, & is and, and * is any value but none.
  function showWhatApplies() {
    for (const element of form.querySelectorAll("[data-when]")) {
      const applies = element.dataset.when.split("|").some((it) => it.split("&").every(holds));
      element.hidden = !applies && !element.querySelector(".cs-error");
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
  async function refresh(failures = 0) {
    const [sent, changesThen] = [contents(), changes];
    const again = (wait) => {
      if (changes === changesThen && failures < 3) timer = setTimeout(refresh, wait, failures + 1);
    };
    const body = new URLSearchParams(`${sent}&refresh=`);
    const response = await fetch(location.href, { method: "POST", body }).catch(() => null);
    if (!response || response.status >= 500) return again(2000);
    if (!response.ok || response.redirected) return; // saving will say what is wrong
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (sent !== contents()) return again(PAUSE);
    page.querySelectorAll(".cs-error").forEach((mistake) => mistake.remove());
    page.querySelectorAll("[aria-invalid]").forEach((box) => box.removeAttribute("aria-invalid"));
    followLabels(page);
    form.dataset.sensitive = page.querySelector("[name=words]").dataset.sensitive; // for forms.js
    page.querySelectorAll("[data-fresh], template").forEach(takeOver);
    showWhatApplies();
    document.getElementById(awaited)?.focus();
    awaited = "";
    for (const box of page.querySelectorAll("input[placeholder]")) {
      document.getElementById(box.id)?.setAttribute("placeholder", box.placeholder);
    }
  }

  // When a label is retyped, the server puts the new one into the brackets that had the old.
  function followLabels(page) {
    const words = page.querySelector("[name=words]").value;
    if (form.elements.words.value === words) return;
    form.elements.words.value = words;
    for (const fresh of page.querySelectorAll("[data-brackets]")) {
      const box = document.getElementById(fresh.id);
      if (box && box.value !== fresh.value) box.value = fresh.value;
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
    changes += 1;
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

  // A row inside another is copied from the blank one of the table that it is like.
  function addRow({ adds: table, like = table, noun }) {
    const rows = document.getElementById(table);
    const blank = document.getElementById(`blank-${like}`).innerHTML;
    const prefix = document.createElement("i");
    prefix.textContent = `${table}-${newKey()}`;
    const escaped = prefix.innerHTML.replaceAll('"', "&quot;");
    rows.insertAdjacentHTML("beforeend", blank.replaceAll(`${like}-__key__`, () => escaped));
    if (noun) rows.lastElementChild.ariaLabel = noun;
    onEdit();
    const boxes = rows.lastElementChild.querySelectorAll("input, select");
    [...boxes].find((box) => box.offsetParent)?.focus();
  }

  function removeRow(row) {
    form.querySelector(`[data-adds="${CSS.escape(row.parentElement.id)}"]`).focus();
    row.remove();
    onEdit();
  }

  function boxesIn(group) {
    const scoped = group.querySelector("[data-target], [data-rows]") ? "[data-target]" : "";
    return [...group.querySelectorAll(`${scoped} :is(input, textarea):enabled`)].filter((it) => it.offsetParent);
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
    else if (button?.dataset.adds) addRow(button.dataset);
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
