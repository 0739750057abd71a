// Pages give times in UTC. A reader sees them in their own zone, and a deadline with the time that is left.

const LOCAL = new Intl.DateTimeFormat("en-GB", {day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short"});
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

function timeLeft(moment) {
  const seconds = (moment - Date.now()) / 1000, [unit, size] = UNITS.find(([, each]) => seconds >= 2 * each) ?? ["second", 1];
  return seconds > 0 ? new Intl.RelativeTimeFormat("en").format(Math.floor(seconds / size), unit) : "";
}

function showTimes(root = document) {
  for (const time of root.querySelectorAll("time[datetime]:not([title])")) {
    [time.title, time.textContent] = [time.textContent, LOCAL.format(new Date(time.dateTime))];
  }
  for (const note of root.querySelectorAll("[data-until]")) note.textContent = timeLeft(new Date(note.dataset.until));
}

// The reader's own zone is offered as its offset on the chosen day, which summer time may change.
function offerOwnZone(select) {
  const input = select.previousElementSibling, own = new Option(`My time (${LOCAL.resolvedOptions().timeZone})`);
  const follow = () => {
    const minutes = -new Date(input.value || Date.now()).getTimezoneOffset();
    own.value = (minutes < 0 ? "-" : "+") + new Date(Math.abs(minutes) * 60000).toISOString().slice(11, 16);
  };
  if (input.value) {
    const moment = new Date(input.value + select.value);
    input.value = new Date(moment - moment.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
  }
  select.prepend(own);
  own.selected = true;
  input.addEventListener("input", follow);
  follow();
}

showTimes();
setInterval(showTimes, 1000);
document.querySelectorAll("select.time-zone").forEach(offerOwnZone);
