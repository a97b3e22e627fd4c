{
  const PREVIEW_DELAY_MS = 250;
  const POLL_INTERVAL_MS = 500;
  const form = document.querySelector(".entry-form");
  const preview = document.querySelector("#preview");
  let previewTimer, previewController;

  // The responses are the server's own escaped templates.
  async function updatePreview() {
    previewController?.abort();
    const { signal } = (previewController = new AbortController());
    const body = new URLSearchParams(new FormData(form));
    const response = await fetch(preview.dataset.url, { method: "POST", body, signal });
    if (response.ok) preview.innerHTML = await response.text();
  }

  async function pollProgress() {
    const html = await fetch(location.href).then((response) => response.text(), () => null);
    if (html !== null) {
      const progress = new DOMParser().parseFromString(html, "text/html").querySelector("#progress");
      if (!progress) return location.reload();
      const current = document.querySelector("#progress");
      if (current.innerHTML !== progress.innerHTML) current.replaceChildren(...progress.childNodes);
    }
    setTimeout(pollProgress, POLL_INTERVAL_MS);
  }

  form?.addEventListener("input", () => {
    clearTimeout(previewTimer);
    previewTimer = setTimeout(() => updatePreview().catch(() => {}), PREVIEW_DELAY_MS); // the next input retries
  });
  if (document.querySelector("#progress")) setTimeout(pollProgress, POLL_INTERVAL_MS / 2);
  document.querySelector("[data-max-bytes]")?.addEventListener("change", ({ target }) => {
    target.setCustomValidity(target.files[0]?.size > target.dataset.maxBytes ? target.dataset.sizeError : "");
  });
}
