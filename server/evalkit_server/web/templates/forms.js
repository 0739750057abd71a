// Forms work without this. With it, one that has files is sent in the background, so a refusal does not clear them.
// The reply is the whole page either way, and only its outcome is taken.

function say(outcome, text) {
  outcome.replaceChildren(Object.assign(document.createElement("p"), {className: "message failed", textContent: text}));
}

function sendInBackground(form) {
  const outcome = document.getElementById(form.dataset.outcome), progress = form.querySelector("progress");
  let request, isCheck;
  const rest = () => ([request, progress.hidden, form.ariaBusy] = [null, true, null]);
  addEventListener("pageshow", ({persisted}) => persisted && rest());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    // A check gives way to whatever follows it. Anything else is waited for, so a second click does nothing.
    if (request && !isCheck) return;
    request?.abort();
    const sent = (request = new XMLHttpRequest());
    isCheck = event.submitter?.name === "check";
    sent.open("POST", form.getAttribute("action"));
    sent.setRequestHeader("x-in-background", "1");
    sent.responseType = "document";
    sent.upload.onprogress = ({loaded, total}) => (loaded < total ? (progress.value = loaded / total) : progress.removeAttribute("value"));
    sent.onerror = () => say(outcome, "No answer came. The server may be out of reach, or the file may have changed since it was chosen. Choose it again and retry.");
    sent.onload = () => {
      if (sent.status === 204) return location.assign(sent.getResponseHeader("location"));
      if (new URL(sent.responseURL).pathname === "/sign-in") return say(outcome, "You are no longer signed in. Reload the page to sign in again.");
      const page = sent.response, fresh = page?.getElementById(outcome.id);
      if (!fresh) return say(outcome, page?.querySelector("main .message")?.textContent ?? `The server answered with status ${sent.status}.`);
      outcome.replaceChildren(...fresh.childNodes);
      for (const details of page.querySelectorAll("details[id][open]")) document.getElementById(details.id).open = true;
      outcome.scrollIntoView({block: "nearest"});
    };
    // After a 204 the page is about to go, and must take no second click meanwhile.
    sent.onloadend = () => sent.status === 204 || rest();
    outcome.replaceChildren();
    [progress.hidden, form.ariaBusy] = [false, `${!isCheck}`];
    sent.send(new FormData(form, event.submitter));
  });
}

// A file may be dropped anywhere: a browser would leave the page to show one that missed the zone.
function takeDrops(input) {
  const isForAnother = ({target}) => target !== input && target.type === "file";
  const hasFiles = (event) => event.dataTransfer.types.includes("Files") && !isForAnother(event);
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    input.classList.add("over");
  });
  addEventListener("dragleave", () => input.classList.remove("over"));
  addEventListener("drop", (event) => {
    input.classList.remove("over");
    if (!hasFiles(event)) return;
    event.preventDefault();
    if (event.dataTransfer.files.length !== 1) return say(input.closest("main").querySelector("[id$=outcome]"), "Drop one file at a time.");
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change"));
  });
  const check = input.form.elements.check;
  if (check) input.addEventListener("change", () => input.files.length && input.form.requestSubmit(check));
  // Or choosing the same file again, once it is corrected, would be no change.
  input.addEventListener("click", () => (input.value = ""));
}

document.querySelectorAll("form[data-outcome]").forEach(sendInBackground);
document.querySelectorAll(".zone input").forEach(takeDrops);

// Such as the one that makes a token, whose reply is the only place where that is shown.
for (const form of document.querySelectorAll("form[method=post]:not([data-outcome])")) {
  form.addEventListener("submit", (event) => (form.ariaBusy ? event.preventDefault() : (form.ariaBusy = "true")));
  addEventListener("pageshow", () => (form.ariaBusy = null));
}

for (const button of navigator.clipboard ? document.querySelectorAll("[data-copy]") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
}
