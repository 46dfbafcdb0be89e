// An import's preview: tick what is shown, and count what is ticked.
(() => {
  const button = document.getElementById("tick-shown");
  if (!button) return;
  const boxes = (selector) => [...document.querySelectorAll(`.cs-offers > ${selector}`)];
  const count = () => (document.getElementById("ticked").textContent = boxes("* > :checked").length);

  button.addEventListener("click", () => {
    const shown = boxes(":not([hidden]) > input");
    const tick = shown.some((box) => !box.checked);
    shown.forEach((box) => (box.checked = tick));
    count();
  });
  document.addEventListener("change", count);
  count();
})();
