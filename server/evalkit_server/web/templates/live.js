// Keeps a board current. Where it has runs, this follows the static page's scripts in one module and uses their names.

const POLL_SECONDS = 10;
const part = (id, page = document) => page.getElementById(id);
const hasRuns = part("runs") !== null;

function markOwnRuns() {
  for (const run of JSON.parse(part("live").dataset.own)) runRows[run].classList.add("own");
}

// The filter, the order, the focus and the place in the table all stay.
function replaceRuns(page) {
  const fresh = JSON.parse(part("data", page).textContent).runs, rows = [...part("runs", page).tBodies[0].rows];
  const box = part("runs").parentElement, {scrollTop, scrollLeft} = box;
  for (const [list, items] of [[runs, fresh], [names, fresh.map((run) => run.name)], [runRows, rows], [runWords, rows.map(wordsOf)]]) {
    list.splice(0, list.length, ...items);
  }
  part("runs").tBodies[0].replaceChildren(...rows);
  markOwnRuns();
  view.repaint();
  box.scrollTo(scrollLeft, scrollTop);
}

// Returns whether the page can go on following the board.
function take(page) {
  const shapeOf = (each) => [part("live", each)?.dataset.kind, part("runs", each)?.tHead.textContent].join();
  // The final view's charts are never redrawn under a reader.
  if (shapeOf(page) !== shapeOf(document) || (hasRuns && part("live").dataset.kind.startsWith("final"))) {
    if (hasRuns) part("changed").hidden = false;
    else location.reload();
    return false;
  }
  if (!getSelection().isCollapsed) return true;
  for (const old of document.querySelectorAll("[data-live]")) old.replaceWith(part(old.id, page));
  if (hasRuns) {
    part("record").querySelector("dl").replaceWith(part("record", page).querySelector("dl"));
    replaceRuns(page);
  }
  showTimes();
  return true;
}

async function followBoard() {
  for (let goesOn = true; goesOn; ) {
    await new Promise((wake) => {
      const timer = setTimeout(wake, 1000 * POLL_SECONDS);
      document.onvisibilitychange = () => wake(clearTimeout(timer));
    });
    if (document.hidden) continue;
    const address = new URL(location);
    address.searchParams.set("since", part("live").dataset.version);
    const reply = await fetch(address).catch(() => null), text = await reply?.text().catch(() => null);
    const isDown = typeof text !== "string" || reply.status >= 429;
    part("offline").textContent = isDown ? "The server does not answer, so this may be out of date." : "";
    if (!isDown && reply.status !== 204) goesOn = take(new DOMParser().parseFromString(text, "text/html"));
  }
}

part("changed").querySelector("button").addEventListener("click", () => location.reload());
if (hasRuns) markOwnRuns();
followBoard();
