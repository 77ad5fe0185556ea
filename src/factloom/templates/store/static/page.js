// The pages work without this script. With it, a mark is saved in place.

// After Back, a browser shows what was last typed in a form, and not what the page obeys.
addEventListener("pageshow", () => {
  for (const form of document.forms) form.reset();
});

addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches(".marks")) return;
  event.preventDefault();
  const button = event.submitter;
  const output = form.querySelector("output");
  output.textContent = "Saving…";
  try {
    const body = new URLSearchParams({ mark: button.value });
    const response = await fetch(form.action, { method: "POST", body });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok) throw new Error((page.querySelector("#error") ?? page.body).textContent);
    form.replaceChildren(...page.querySelector(".marks").children);
    form.querySelector(`.${button.className}`).focus();
  } catch (error) {
    output.textContent = `Not saved: ${error.message}`;
  }
});
