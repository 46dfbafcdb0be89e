// What the console's pages do in the browser. Each behaviour is switched on by a data- attribute.
"use strict";

// data-live="MS": keep this element as the server would render it now.
// With data-from, ask that address for it instead of the page's own.
// With data-reloads, reload the page once the element is no longer on it.
function keepLive(element) {
  let last = element.textContent;
  const look = async () => {
    try {
      if (!document.hidden) {
        const response = await fetch(element.dataset.from ?? location.href);
        if (response.redirected) return reopen(); // signed out
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        const fresh = page.getElementById(element.id);
        if (response.ok && !fresh && "reloads" in element.dataset) return reopen();
        if (fresh && fresh.textContent !== last && !isTypedIn(element)) {
          last = fresh.textContent;
          swap(element, (element = document.adoptNode(fresh)));
        }
      }
    } catch {
      // The server is restarting. Look again.
    }
    if (element.dataset.live) setTimeout(look, element.dataset.live);
  };
  setTimeout(look, element.dataset.live);
}

// Replacing the box would lose the caret, and what a Chinese input method has not yet put in it.
function isTypedIn(element) {
  const box = document.activeElement;
  return element.contains(box) && box.matches("textarea") && box.value !== box.defaultValue;
}

// As a GET: reloading the answer to a form would send that form again.
function reopen() {
  history.replaceState(null, "", location.href);
  location.reload();
}

// Keep what the reader has opened, and follow the end of the page if they were reading there.
function swap(old, fresh) {
  const end = () => document.getElementById("end");
  const follows = end()?.getBoundingClientRect().top < innerHeight;
  for (const { id } of old.querySelectorAll("details[id][open]")) fresh.querySelector(`#${id}`)?.setAttribute("open", "");
  fresh.querySelectorAll("[data-weighty]").forEach(holdBack);
  keepIdsWhole(fresh);
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  old.dispatchEvent(new Event("cs-replacing", { bubbles: true }));
  old.replaceWith(fresh);
  fresh.dispatchEvent(new Event("cs-replaced", { bubbles: true }));
  if (focused?.matches("textarea, input")) document.getElementById(focused.id)?.focus({ preventScroll: true });
  if (follows) end()?.scrollIntoView({ block: "nearest" });
}

// data-count="NAME" in the menu: how much waits for this person.
function keepCounts(url) {
  setInterval(async () => {
    if (document.hidden) return;
    const counts = await fetch(url).then((response) => response.json()).catch(() => ({}));
    for (const [name, count] of Object.entries(counts)) {
      const badge = document.querySelector(`[data-count="${name}"]`);
      if (badge) badge.textContent = count || "";
    }
  }, 3000);
}

// data-weighty: the next card puts its button where the last one was, so a double tap must miss.
function holdBack(button) {
  button.disabled = true;
  setTimeout(() => {
    button.disabled = false;
    if ("wanted" in button.dataset && document.activeElement === document.body) button.focus();
    delete button.dataset.wanted;
  }, 600);
}

// One stray key must not approve anything, so a weighty button takes the focus and waits for Enter.
// While it is held back, it takes the focus as soon as it wakes.
function aimAt(button) {
  if (!button.disabled) return button.focus();
  document.activeElement.blur();
  button.dataset.wanted = "";
  button.scrollIntoView({ block: "nearest" });
}

// data-ctrl-enter: the button that Ctrl+Enter, or Cmd+Enter, presses from the boxes beside it.
function sendFrom(box) {
  const button = box.closest(":has([data-ctrl-enter])")?.querySelector("[data-ctrl-enter]");
  if (button?.form === box.form && button.offsetParent) button.click();
}

// data-focuses: start in its data-first box, or else its first. On a phone the keyboard would hide the page.
function focusFirst(holder) {
  if (matchMedia("(pointer: coarse)").matches) return;
  const box = holder.querySelector("[data-first]") ?? holder.querySelector("input:not([type=hidden]), select, textarea");
  box?.focus();
  if (box?.matches("input[data-first]")) box.select();
}

// Browsers break a line after any hyphen, and in a narrow column anywhere, which cuts A-1001 in two.
// No style stops that, and ids stand in sentences that anybody wrote, so they are found here.
const HAS_PARTS = /([A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)+)/;
const isId = (word, index) => index % 2 === 1 && /[0-9]/.test(word);

function keepIdsWhole(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) {
    const pieces = text.data.split(HAS_PARTS);
    if (!pieces.some(isId) || text.parentElement.closest("textarea, select, datalist, script, style, svg, pre, time, .cs-diff")) continue;
    // One element for the whole text, or a flex box would lay out each piece by itself.
    const whole = document.createElement("cs-text");
    pieces.forEach((piece, index) => {
      if (!isId(piece, index)) return whole.append(piece);
      const id = whole.appendChild(document.createElement("cs-id"));
      id.textContent = piece;
      id.classList.toggle("long", piece.length > 12);
    });
    text.replaceWith(whole);
  }
}

// data-busy on a form whose answer is slow or shown once: send it only once, and show any cs-working line.
function showBusy(form, busy) {
  form.querySelector(".cs-working")?.toggleAttribute("hidden", !busy);
  form.querySelector("button:not([type=button])").disabled = busy;
}

function onSubmit(event) {
  if (!("busy" in event.target.dataset)) return;
  if (event.target.querySelector("button:not([type=button])").disabled) return event.preventDefault();
  showBusy(event.target, true);
}

function moveThroughList(step) {
  const items = [...document.querySelectorAll("[data-item]")];
  items[Math.max(0, items.indexOf(document.activeElement) + step)]?.focus();
}

// data-narrows="SELECTOR": a search box that hides those lines which lack its text.
function narrow(box) {
  const text = box.value.trim().toLowerCase();
  for (const line of document.querySelectorAll(box.dataset.narrows)) {
    line.hidden = !line.textContent.toLowerCase().includes(text);
  }
}

function onKey(event) {
  // Enter would send the form around the box.
  if (event.target.matches("[data-narrows]") && event.key === "Enter") return event.preventDefault();
  if (event.target.matches("textarea[data-sends]") && event.key === "Enter") {
    // Enter also picks a candidate in a Chinese input method; Safari reports that only as 229.
    if (event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    return event.target.form.requestSubmit();
  }
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea, input, select")) {
    event.preventDefault();
    return event.isComposing || event.repeat ? undefined : sendFrom(event.target);
  }
  if (event.key === "Escape" && !event.isComposing) {
    const back = event.target.closest("#reject")?.querySelector("[data-reveals]");
    return (back ?? event.target.form?.querySelector("[data-escapes]"))?.click();
  }
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (control) {
    event.preventDefault();
    "weighty" in control.dataset ? aimAt(control) : control.click();
  } else if (key === "j" || key === "k") {
    moveThroughList(key === "j" ? 1 : -1);
  } else if (key === "x") {
    event.target.closest(".cs-item")?.querySelector("[type=checkbox]")?.click();
  }
}

// data-types: a button that puts its own text into the box that was last used.
let lastBox = null;
function typeInto(box, text) {
  box.setRangeText(text, box.selectionStart, box.selectionEnd, "end");
  box.focus();
}

// data-reveals="ID": a button that opens that panel, or from inside it, closes it.
function toggle(panel) {
  panel.hidden = !panel.hidden;
  const opener = document.querySelector(`[data-reveals="${panel.id}"]:not(#${panel.id} *)`);
  (panel.hidden ? opener : panel.querySelector("textarea")).focus();
}

// data-opens-box on a details: start in its box, or what is typed next would press the page's keys.
function openBox(details) {
  details.open = !details.open;
  if (details.open) details.querySelector("textarea").focus();
}

function onClick(event) {
  if (event.target.matches("[data-opens-box] > summary")) {
    event.preventDefault();
    return openBox(event.target.parentElement);
  }
  const button = event.target.closest("button");
  if (button?.dataset.reveals) {
    toggle(document.getElementById(button.dataset.reveals));
  } else if (button?.dataset.fills) {
    const field = document.getElementById(button.dataset.fills);
    field.value = button.textContent;
    field.focus();
  } else if (button && "types" in button.dataset) {
    typeInto(lastBox ?? button.form.querySelector("textarea"), button.textContent);
  } else if (button && "tickAll" in button.dataset) {
    const boxes = [...button.form.querySelectorAll("[type=checkbox]:enabled")];
    const tick = boxes.some((box) => !box.checked);
    boxes.forEach((box) => (box.checked = tick));
  }
}

// The server shows times in this zone, from the next page on.
const timeZone = encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone ?? "");
document.cookie = `time_zone=${timeZone}; path=/; max-age=31536000; samesite=lax`;

document.addEventListener("keydown", onKey);
document.addEventListener("click", onClick);
document.addEventListener("input", ({ target }) => target.matches("[data-narrows]") && narrow(target));
document.addEventListener("focusin", ({ target }) => target.matches("textarea, .cs-cell input") && (lastBox = target));
// Unfold would look for the parts of its own widget beside any file input.
document.addEventListener("change", (event) => event.target.matches(".cs-page [type=file]") && event.stopPropagation(), true);
document.addEventListener("submit", onSubmit);
// The Back button may bring a page back just as it was left.
window.addEventListener("pageshow", (event) => {
  if (event.persisted) document.querySelectorAll("[data-busy]").forEach((it) => showBusy(it, false));
  // A search form must say what its results are for, not what was typed to leave the page.
  for (const form of document.querySelectorAll("form[role=search], #changelist-search")) {
    form.setAttribute("autocomplete", "off");
    if (event.persisted) form.reset();
  }
});
document.addEventListener("DOMContentLoaded", () => {
  // data-address: where this page is to be had with a GET. If it answered a form, Back would otherwise ask to send that again.
  const address = document.querySelector("[data-address]")?.dataset.address;
  if (address) history.replaceState(null, "", address + location.hash);
  document.querySelectorAll("#content, .cs-messages:not(#content *)").forEach(keepIdsWhole);
  document.querySelectorAll("[data-live]").forEach(keepLive);
  document.querySelectorAll("[data-weighty]").forEach(holdBack);
  // A mistake may be far down the page, which would then look as if nothing had happened.
  document.querySelector(".cs-page [role=alert], .cs-page .cs-field .cs-error")?.scrollIntoView({ block: "nearest" });
  if (!document.querySelector(".cs-page [role=alert]")) document.querySelector(".cs-page [aria-invalid=true]")?.focus();
  // After forms.js, which may put typed text back.
  if (!document.querySelector(".cs-page :is([role=alert], [aria-invalid=true])")) {
    setTimeout(() => document.querySelectorAll("[data-focuses]").forEach(focusFirst));
  }
  const badge = document.querySelector("[data-count]");
  if (badge) keepCounts(badge.dataset.from);
});
