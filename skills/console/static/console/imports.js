// An import's preview: search, filter, and tick what is shown. Hiding a line never changes its tick.
(() => {
  const part = (id) => document.getElementById(id);
  if (!part("offer-filters")) return;
  // Full-width letters, as a Chinese input method types them, find their plain forms.
  const plain = (text) => text.normalize("NFKC").toLowerCase();
  const lines = [...document.querySelectorAll(".cs-offers > .cs-item")].map((row) => {
    const tags = JSON.parse(row.dataset.tags);
    const names = [...row.querySelectorAll(".cs-strong, .cs-code, .cs-error")].map((it) => it.textContent);
    const box = row.querySelector(":scope > input");
    return { row, box, tags, words: plain([...names, ...tags, row.dataset.words].join(" ")) };
  });
  const tickable = lines.filter((line) => line.box);
  const STATES = {
    "": () => true,
    ticked: (box) => box?.checked,
    unticked: (box) => box && !box.checked,
    rejected: (box) => !box,
  };

  function filter() {
    const words = plain(part("narrow").value).split(/\s+/);
    const tag = part("tag")?.value;
    const hasState = STATES[part("show").value];
    for (const line of lines) {
      const fits = (!tag || line.tags.includes(tag)) && hasState(line.box);
      const hidden = !(fits && words.every((word) => line.words.includes(word)));
      if (line.row.hidden !== hidden) line.row.hidden = hidden;
      line.box?.toggleAttribute("data-item", !hidden); // for j and k
    }
    count();
  }

  function count() {
    const offered = tickable.filter((line) => !line.row.hidden);
    const seen = offered.filter((line) => line.box.checked).length;
    const ticked = tickable.filter((line) => line.box.checked).length;
    const shown = lines.filter((line) => !line.row.hidden).length;
    const figures = { shown, all: lines.length, unseen: ticked - seen };
    const said = (id) => part(id).dataset.says.replace(/\{(\w+)\}/g, (_, name) => figures[name]);
    part("shown").textContent = said("shown");
    part("unseen").textContent = figures.unseen ? said("unseen") : "";
    part("ticked").textContent = ticked;
    part("none-shown").hidden = shown > 0;
    part("tick-shown").checked = seen > 0 && seen === offered.length;
    part("tick-shown").indeterminate = seen > 0 && seen < offered.length;
    part("tick-shown").disabled = part("tick-only").disabled = !offered.length;
  }

  function tick(isTicked) {
    tickable.forEach((line) => (line.box.checked = isTicked(line)));
    // As a person's own tick would, for whatever watches the form.
    part("import").form.dispatchEvent(new Event("input", { bubbles: true }));
  }

  part("offer-filters").addEventListener("input", ({ target }) => {
    if (target.id !== "tick-shown") return filter();
    const { checked } = target;
    tick((line) => (line.row.hidden ? line.box.checked : checked));
  });
  part("tick-only").addEventListener("click", () => tick((line) => !line.row.hidden));
  part("import").form.addEventListener("input", count);
  // After Back or Reload, the ticks and the filters are put back just before this.
  window.addEventListener("pageshow", filter);
  filter();
})();
