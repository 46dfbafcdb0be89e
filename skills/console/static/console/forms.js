// Keeps what is typed into any form until the server has taken it, and sends a form only once.
//
// The text is in this tab's sessionStorage, under the id of whoever typed it. Never kept are passwords,
// one-time codes, files, anything inside data-unkept, and the boxes that a form's data-sensitive names.
// A form of only ticks is kept if it has data-kept. What holds rows that come and go needs data-rows and an id.
"use strict";

(() => {
  const PREFIX = "typed:";
  const LIFETIME = 24 * 3600 * 1000;
  const PAUSE = 300; // ms without typing before it is stored
  const DOUBLE_CLICK = 1500;
  const TOKEN = "csrfmiddlewaretoken";
  const TAG_LENGTH = 12; // see accounts/submissions.py
  // Boxes come and go in these, so their markup is kept too.
  const TABLES = "[data-rows][id], [data-fresh][id], [data-table]";
  const ROW_KEYS = /\.n?[0-9]+(?=\.)/g;
  // Hidden fields that bind a decision to what the page shows. They are never put back.
  const VOTES = ["digest", "item"];
  const PINS = [...VOTES, "revision", "step"];

  const watched = new Map(); // by form: its key, how it was drawn, and the names that were edited
  let words; // the page's <template id="kept-words">, which only a signed-in person has
  let timer;
  let lastSent = {};

  // The storage may be full, or switched off. The form works all the same.
  function attempt(action) {
    try {
      return action(sessionStorage);
    } catch {
      return null;
    }
  }

  const load = (key) => attempt((storage) => JSON.parse(storage.getItem(key)));
  const store = (key, entry) => attempt((storage) => storage.setItem(key, JSON.stringify(entry)));
  const drop = (key) => attempt((storage) => storage.removeItem(key));
  const storedKeys = () => attempt((storage) => Object.keys(storage).filter((it) => it.startsWith(PREFIX))) ?? [];
  const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

  // A box named "elements" or "action" would hide the form's own property of that name.
  const controlsIn = (holder) => [...holder.querySelectorAll("input[name], textarea[name], select[name]")];
  const named = (form, name) => controlsIn(form).filter((it) => it.name === name);
  const isTick = (control) => ["checkbox", "radio"].includes(control.type);
  const tableId = (table) => table.dataset.table ?? table.id;
  const tablesIn = (form) =>
    [...form.querySelectorAll(TABLES)].filter((it) => !it.parentElement.closest(TABLES));

  function isSecret(control, form) {
    if (["password", "file"].includes(control.type) || control.closest("[data-unkept]")) return true;
    if (/password|one-time-code/.test(control.getAttribute("autocomplete"))) return true;
    const parts = (name) => `.${name.replaceAll("-", ".")}.`;
    const sensitive = JSON.parse(form.getAttribute("data-sensitive") || "[]");
    // See `sensitive_paths` in skills/calls/value_boxes.py.
    const paths = [control.name, control.name.replace(ROW_KEYS, "")].map((it) => parts(`${it}.$`));
    return sensitive.some((name) => paths.some((it) => it.includes(parts(name))));
  }

  const keepable = (form) =>
    controlsIn(form).filter(
      (it) => !(it.disabled || it.name === TOKEN || PINS.includes(it.name) || isSecret(it, form)),
    );

  function valuesIn(form) {
    const values = Object.create(null);
    for (const control of keepable(form)) {
      const held = (values[control.name] ??= []);
      if (control.type === "select-multiple") held.push(...[...control.selectedOptions].map((it) => it.value));
      else if (!isTick(control) || control.checked) held.push(control.value);
    }
    return values;
  }

  function markupOf(table, form) {
    const copy = table.cloneNode(true);
    copy.querySelectorAll(".cs-error").forEach((mistake) => mistake.remove());
    for (const control of controlsIn(copy)) {
      control.removeAttribute("aria-invalid");
      if (!isSecret(control, form) && !table.closest("[data-unkept]")) continue;
      if (control.matches("textarea")) control.textContent = "";
      else if (!isTick(control)) control.removeAttribute("value");
      control.removeAttribute("checked");
      control.querySelectorAll("[selected]").forEach((it) => it.removeAttribute("selected"));
    }
    return copy.innerHTML;
  }

  // What the form was drawn from. The first item of `seen` is only the time (accounts/staleness.py).
  function basisOf(form) {
    const valuesOf = (names) => controlsIn(form).filter((it) => names.includes(it.name)).map((it) => it.value);
    const seen = valuesOf(["seen"]).map((it) => it.slice(it.indexOf(",") + 1));
    return { votes: valuesOf(VOTES), rest: [...seen, ...valuesOf(PINS)] };
  }

  function stateOf(form) {
    const tables = Object.fromEntries(tablesIn(form).map((it) => [tableId(it), markupOf(it, form)]));
    return { values: valuesIn(form), tables };
  }

  function differences(one, other) {
    const names = new Set([...Object.keys(one), ...Object.keys(other)]);
    return [...names].filter((name) => !same(one[name], other[name]));
  }

  function keep(form, sent = "") {
    const watch = watched.get(form);
    const state = stateOf(form);
    const edited = [...new Set([...watch.edited, ...differences(state.values, watch.drawn.values)])];
    if (!edited.length) return drop(watch.key);
    watch.sent ||= sent;
    // Only a form with `seen` is put back whole, so of any other, no more is stored than it needs.
    for (const it of "seen" in state.values ? [] : keepable(form)) {
      if (!edited.includes(it.name) && !it.closest(TABLES)) delete state.values[it.name];
    }
    store(watch.key, { ...state, edited, basis: basisOf(form), sent: watch.sent, time: Date.now() });
  }

  function keepAll() {
    clearTimeout(timer);
    for (const form of watched.keys()) form.isConnected ? keep(form) : watched.delete(form);
  }

  function keepSoon() {
    clearTimeout(timer);
    timer = setTimeout(keepAll, PAUSE);
  }

  function fill(controls, held) {
    controls.forEach((control, index) => {
      if (isTick(control)) control.checked = held.includes(control.value);
      else if (!control.matches("select")) control.value = held[index] ?? "";
      else if (control.multiple || [...control.options].some((it) => held.includes(it.value))) {
        for (const option of control.options) option.selected = held.includes(option.value);
      }
    });
  }

  // With `seen`, the whole form goes back to how it was, so that the server can tell what is stale.
  function putBack(form, { values, tables, edited }) {
    const isWhole = !edited || "seen" in values;
    const secrets = controlsIn(form).filter((it) => it.closest(TABLES) && isSecret(it, form));
    const names = new Set(isWhole ? Object.keys(values) : edited);
    for (const table of tablesIn(form)) {
      const kept = Object.assign(document.createElement("template"), { innerHTML: tables[tableId(table)] });
      const [then, now] = [kept.content, table].map((it) => controlsIn(it).map(({ name }) => name));
      if (!Object.hasOwn(tables, tableId(table)) || ![...then, ...now].some((it) => isWhole || names.has(it))) continue;
      then.forEach((name) => names.add(name));
      table.replaceChildren(kept.content);
    }
    for (const control of secrets) if (!control.isConnected) named(form, control.name)[0]?.replaceWith(control);
    const [byName, outermost] = [new Map(), tablesIn(form)];
    for (const it of keepable(form)) byName.set(it.name, [...(byName.get(it.name) ?? []), it]);
    for (const [name, controls] of byName) {
      if (!names.has(name) || !Object.hasOwn(values, name)) continue;
      fill(controls, values[name]);
      // A table's markup has its rows folded as they were.
      const isChange = edited?.includes(name) && !same(values[name], watched.get(form).drawn.values[name] ?? []);
      if (isChange) reveal(outermost.find((it) => it.contains(controls[0])) ?? controls[0]);
    }
    form.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function reveal(control) {
    for (let it = control; it; it = it.parentElement) {
      if (it.matches("details")) it.open = true;
      if (it.id && document.querySelector(`[data-reveals="${CSS.escape(it.id)}"]`)) it.hidden = false;
    }
  }

  function showNotice(form, kind, actions) {
    const notice = words.content.querySelector(`[data-notice=${kind}]`).cloneNode(true);
    for (const button of notice.querySelectorAll("button")) {
      button.addEventListener("click", () => {
        notice.remove();
        actions[button.value]();
        keepAll();
      });
    }
    notice.classList.add("cs-notice", kind === "restored" ? "wait" : "warn");
    notice.hidden = form.hasAttribute("hidden");
    form.before(notice);
    return notice;
  }

  function restore(form, entry) {
    const watch = watched.get(form);
    putBack(form, entry);
    if (same(valuesIn(form), watch.drawn.values)) return;
    watch.edited = entry.edited;
    const discard = () => {
      watch.edited = [];
      putBack(form, watch.drawn);
    };
    showNotice(form, "restored", { discard });
  }

  // The page shows something newer than what the text was typed for, so the person decides.
  function offer(form, key, entry) {
    const isForAnotherVote = !same(entry.basis.votes, basisOf(form).votes);
    const notice = showNotice(form, isForAnotherVote ? "other-vote" : "older", {
      discard: () => drop(key),
      restore: () => {
        drop(key);
        restore(form, entry);
      },
    });
    const isText = (name) => named(form, name).every((it) => !isTick(it) && it.type !== "hidden");
    const texts = entry.edited.filter(isText).flatMap((name) => entry.values[name] ?? []);
    notice.querySelector("[data-text]").textContent = texts.filter(Boolean).join("\n");
  }

  // A form of only ticks and buttons is a decision, which is made afresh each time, unless data-kept.
  function isWorthKeeping(form) {
    const isTyped = (it) => it.name === "seen" || !(isTick(it) || it.matches("[type=hidden], select"));
    const isPosted = form.getAttribute("method")?.toLowerCase() === "post";
    return isPosted && (keepable(form).some(isTyped) || form.matches("[data-kept], :has([data-table])"));
  }

  function watch(form) {
    if (watched.has(form) || !isWorthKeeping(form)) return;
    // Or the browser would put text back by itself, whoever is signed in and whatever has changed.
    form.setAttribute("autocomplete", "off");
    const first = controlsIn(form).find((it) => it.type !== "hidden" && !it.closest(TABLES));
    const place = [location.pathname + location.search, form.getAttribute("action"), first?.name];
    const key = `${PREFIX}${words.dataset.person}:${JSON.stringify(place)}`;
    const [entry, older] = [load(key), `${key}:older`];
    watched.set(form, { key, drawn: stateOf(form), edited: [] });
    if (entry?.sent && "posted" in words.dataset) watched.get(form).edited = entry.edited; // it came back with them
    else if (entry && same(entry.basis, basisOf(form))) restore(form, entry);
    else if (entry) store(older, entry);
    if (load(older)) offer(form, older, load(older));
    keep(form);
  }

  function dropWhatIsOver() {
    const done = document.cookie.match(/(?:^|; )forms_done=([^;]*)/)?.[1].split(".") ?? [];
    for (const key of storedKeys()) {
      const entry = load(key);
      const isOwn = key.startsWith(`${PREFIX}${words.dataset.person}:`);
      if (!isOwn || !entry || done.includes(entry.sent) || Date.now() - entry.time > LIFETIME) drop(key);
    }
  }

  function onSubmit(event) {
    const form = event.target;
    if (event.defaultPrevented || !named(form, TOKEN).length) return;
    // The server would do it once too, but a secret that it shows once would go to the first click.
    const isRepeat = lastSent.form === form && lastSent.button === event.submitter;
    if (isRepeat && event.timeStamp - lastSent.time < DOUBLE_CLICK) return event.preventDefault();
    lastSent = { form, button: event.submitter, time: event.timeStamp };
    if (words && form.getAttribute("action") === words.dataset.signOut) {
      watched.clear();
      storedKeys().forEach(drop);
    } else if (watched.has(form)) {
      watched.get(form).sent = "";
      keep(form, named(form, TOKEN)[0].value.slice(0, TAG_LENGTH));
    }
  }

  function onEdit({ target }) {
    // What is typed after sending has not been taken.
    if (watched.has(target.form)) watched.get(target.form).sent = "";
    keepSoon();
  }

  // On the window, so that it comes after every listener that may cancel it.
  window.addEventListener("submit", onSubmit);
  document.addEventListener("DOMContentLoaded", () => {
    if (!(words = document.getElementById("kept-words"))) return;
    dropWhatIsOver();
    document.querySelectorAll("form").forEach(watch);
    document.addEventListener("input", onEdit);
    document.addEventListener("click", keepSoon); // a button may add a row, or fill a box
    window.addEventListener("pagehide", keepAll);
    // console.js replaces a part of the page, with any form in it.
    document.addEventListener("cs-replacing", keepAll);
    document.addEventListener("cs-replaced", ({ target }) => target.querySelectorAll("form").forEach(watch));
  });
})();
