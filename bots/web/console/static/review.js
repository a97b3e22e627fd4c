// The Review page's shortcuts. A key activates the element whose data-key it matches.
if (location.pathname.match(/\/review(\/\w+)?$/)) {
  const handleShortcut = (event) => {
    const hasModifier = event.ctrlKey || event.metaKey;
    if (event.isComposing || event.altKey) return;
    if (event.key === "Enter" && hasModifier && !event.target.matches("a, [type=search]")) {
      event.preventDefault();
      event.stopPropagation(); // the form's default button only searches
      document.querySelector("[data-submit]")?.click();
    } else if (event.target.matches("textarea, input:not([type=checkbox])")) {
      if (event.key === "Escape") event.target.blur();
    } else if (!hasModifier && !event.repeat) {
      const key = event.key.toLowerCase();
      const element = document.querySelector(key === "u" ? ".flash button" : `.review [data-key="${CSS.escape(key)}"]`);
      if (!element) return;
      event.preventDefault();
      element.matches("input, textarea") ? element.focus() : element.click();
    }
  };
  document.addEventListener("keydown", handleShortcut, { capture: true });

  // The response to a second submit would replace the first one's Undo button.
  let submitTime = -Infinity;
  document.addEventListener("submit", (event) => {
    if (event.timeStamp - submitTime < 3000) event.preventDefault();
    else submitTime = event.timeStamp;
  });
}
