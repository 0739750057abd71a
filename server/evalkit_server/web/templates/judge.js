// The form works without this. With it, keys answer, and the reply replaces only the parts of the page that change.

const byId = (id) => document.getElementById(id);
const WAIT_MS = 20_000;
// An answer that comes while another is on its way was not meant for the pair that has yet to be seen.
let isBusy = false, shownAt = 0;

function warn(text) {
  byId("problem").replaceChildren(Object.assign(document.createElement("p"), {className: "message failed", textContent: text}));
}

function show(page) {
  for (const id of ["desk", "progress", "problem"]) byId(id).replaceChildren(...page.getElementById(id).childNodes);
  shownAt = performance.now();
  scrollTo(0, Math.min(scrollY, byId("main").offsetTop));
  (byId("grade") ?? document.querySelector("[data-focus]")).focus({preventScroll: true});
}

async function send(button) {
  const desk = byId("desk"), body = new URLSearchParams(new FormData(desk, button));
  try {
    const reply = await fetch(desk.getAttribute("action"), {method: "POST", body, signal: AbortSignal.timeout(WAIT_MS)});
    if (reply.redirected) return location.assign(`/sign-in?next=${encodeURIComponent(location.pathname)}`);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (page.getElementById("desk")) return show(page);
    warn(`That was not saved. ${page.querySelector("main .message")?.textContent ?? `The server answered with status ${reply.status}.`}`);
  } catch {
    warn("The server did not answer, so that may not have been saved. Answer again once it is running.");
  }
}

byId("desk").addEventListener("submit", async (event) => {
  event.preventDefault();
  if (isBusy) return;
  isBusy = true;
  event.submitter?.classList.add("pressed");
  await send(event.submitter);
  event.submitter?.classList.remove("pressed");
  isBusy = false;
});

// The second click of a double click would land on the next pair.
byId("desk").addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button[name=grade], button[name=skip]") && performance.now() - shownAt < 250) event.preventDefault();
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // By its place too, for keyboards whose digits need Shift or whose letters are not Latin.
  const place = event.code.match(/^(?:Digit|Key)(.)$/)?.[1], typed = /^[a-z0-9]$/i.test(event.key) ? event.key : place;
  const button = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === typed?.toLowerCase());
  if (!button) return;
  event.preventDefault();
  if (!event.repeat) button.click();
});

byId("start")?.click();
