// A page's view lives in its address, as in #pair&a=bm25&measure=AP: a section's id, then what differs from the defaults.
// Controls only change the address, and the page is only drawn from it, so Back, a reload and a shared link all agree.

// Each field is a list of the texts that it can be, with the default first; or "" for any text; or false for a switch.
// A control with data-view="FIELD" shows that field and sets it. Call this once, when the selects have their options.
function viewInAddress(fields) {
  const state = {}, watchers = [];
  const initial = (key) => (Array.isArray(fields[key]) ? fields[key][0] : fields[key]);
  const property = (control) => (control.type === "checkbox" ? "checked" : "value");
  let section = "", typedIn = null;

  function fragment(id, values = state) {
    const given = Object.entries(values).filter(([key, value]) => value !== initial(key));
    const query = new URLSearchParams(given.map(([key, value]) => [key, value === true ? 1 : value]));
    return `#${[id, `${query}`].filter(Boolean).join("&")}`;
  }

  function show(address) {
    section = /^#([\w-]+)(&|$)/.exec(address)?.[1] ?? "";
    const given = new URLSearchParams(address.slice(1 + section.length)), before = {...state}, unknown = [];
    for (const [key, field] of Object.entries(fields)) {
      const text = given.get(key), isKnown = !Array.isArray(field) || field.includes(text);
      if (text !== null && !isKnown) unknown.push(`“${text}”`);
      state[key] = text === null || !isKnown ? initial(key) : field === false ? text === "1" : text;
    }
    const textContent = `The link asks for ${unknown.join(" and ")}, which this page does not have. It shows the default instead.`;
    Object.assign(document.getElementById("stale-link"), {hidden: !unknown.length, textContent});
    for (const control of document.querySelectorAll("[data-view]")) {
      // Or the browser would put back what the control held on an earlier visit.
      control.setAttribute("autocomplete", "off");
      const value = state[control.dataset.view];
      if (control[property(control)] !== value) control[property(control)] = value;
    }
    for (const link of document.querySelectorAll('a[href^="#"]')) link.setAttribute("href", fragment(link.hash.slice(1).split("&")[0]));
    for (const {keys, paint} of watchers) if (keys.some((key) => state[key] !== before[key])) paint(state);
  }

  function go(address, {replace = false} = {}) {
    try {
      history[replace ? "replaceState" : "pushState"]("visited", "", address);
    } catch {
      // A frame in a notebook has no address of its own, and its controls must still work.
    }
    show(address);
  }

  // `source` is the element that asked: the link then opens at its section. A burst of typing is one step of the history.
  function set(changes, source = null) {
    if (Object.entries(changes).every(([key, value]) => state[key] === value)) return;
    const replace = source !== null && source === typedIn;
    typedIn = source?.matches("input:not([type=checkbox], [type=radio])") ? source : null;
    go(fragment(source?.closest("section[id]")?.id ?? section, {...state, ...changes}), {replace});
  }

  function goToSection() {
    const notice = document.getElementById("stale-link"), target = notice.hidden ? document.getElementById(section) : notice;
    if (!target) return;
    target.tabIndex = -1;
    target.focus({preventScroll: true});
    target.scrollIntoView();
  }

  document.addEventListener("input", ({target}) => {
    if (target.dataset.view) set({[target.dataset.view]: target[property(target)]}, target);
  });
  // A link or an address that was typed makes an entry with no state. On an older one the browser restores the scroll.
  const arrive = () => {
    typedIn = null;
    show(location.hash);
    if (history.state === null && location.hash) {
      goToSection();
      go(location.hash, {replace: true});
    }
  };
  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#"]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    typedIn = null;
    go(link.getAttribute("href"));
    goToSection();
  });
  for (const name of ["popstate", "pageshow"]) addEventListener(name, arrive);
  show(location.hash);

  // Calls paint(state) now, and whenever one of these fields changes.
  function watch(keys, paint) {
    watchers.push({keys, paint});
    paint(state);
  }
  // For when what is drawn has changed and the view has not.
  const repaint = () => watchers.forEach(({paint}) => paint(state));
  return {state, set, watch, repaint};
}
