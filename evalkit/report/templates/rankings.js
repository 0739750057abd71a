// One query's rankings side by side, with each document's part and what was missed. The data is from report/rankings.py.

// Of the view's fields, "query" is the name of the one that is shown, and "side" is the ranking that a phone shows.
// `describe(query)` gives its `text`, the `measure` and its `sign`, and the `sides`: one run or two, each with its number
// as `run`, a `name`, a `colour` and a `value`. The side that `isSubject` is explained against the other. It may add a `note`.
// Returns a function to call whenever the list of queries is drawn, with their numbers in its order and with its rows.
function rankingsView({collections, texts, unit}, queryNames, view, describe) {
  const cases = collections.flatMap((collection) => collection.queries.map((query) => ({...collection, ...query})));
  let order = [], rows = [];
  const current = () => (view.state.query ? queryNames.indexOf(view.state.query) : order[0] ?? 0);
  const step = (by) => order[order.indexOf(current()) + by];
  const go = (query) => query !== undefined && view.set({query: queryNames[query]}, $("rankings"));

  const gradeText = ({grades, byModel, ofAnswers}, item) =>
    grades[item] === null ? (ofAnswers ? "no answer" : "unjudged") : `${signed(grades[item])}${byModel.includes(item) ? " (model)" : ""}`;

  function appendText(parent, [, title, text, ...cuts]) {
    if (title) append(parent, "p", texts[title], "title").dir = "auto";
    if (!text) return;
    const letters = [...texts[text]], ends = [0, ...cuts, letters.length], paragraph = append(parent, "p", "", "snippet");
    paragraph.dir = "auto";
    ends.slice(1).forEach((end, at) => {
      const piece = letters.slice(ends[at], end).join("");
      at % 2 ? append(paragraph, "mark", piece) : paragraph.append(piece);
    });
  }

  // `facts` are [text, class], and stand after the grade.
  function appendCard(list, found, item, card, facts, rank) {
    const grade = found.grades[item], isRelevant = item < found.relevant || (found.ofAnswers && grade > 0);
    const kind = isRelevant ? "relevant" : grade === null && !found.ofAnswers ? "unjudged" : "irrelevant";
    const element = append(list, "li", "", `card ${kind}`), line = append(element, "p", "", "facts");
    element.dataset.item = item;
    if (rank) append(line, "b", rank, "place");
    append(line, "span", `${grade === null ? "" : "grade "}${gradeText(found, item)}`, "grade");
    for (const [text, classes] of facts) append(line, "span", text, classes);
    append(line, "code", found.cards[card][0], "name");
    appendText(element, found.cards[card]);
    return element;
  }

  function move(rank, other, isSubject) {
    if (other === rank) return ["same rank", "move"];
    if (!isSubject) return [other ? `moves to ${other}` : "dropped", "move"];
    return other ? [`${other > rank ? "▲ up" : "▼ down"} ${Math.abs(other - rank)}`, "move"] : ["new", "move"];
  }

  function paintLists(found, sides, measure) {
    const length = Math.max(1, ...sides.map((side) => side.top.length)), cutoff = found.cutoffs[measure];
    const onPhone = sides[view.state.side - 1] ?? sides.find((side) => side.isSubject);
    $("lists").replaceChildren();
    $("sides").replaceChildren();
    $("sides").hidden = sides.length < 2;
    sides.forEach((side, at) => {
      const other = sides[1 - at], column = append($("lists"), "div", "", side === onPhone ? "side" : "side behind");
      const button = Object.assign(append($("sides"), "button", side.name, side.colour), {type: "button"});
      button.setAttribute("aria-pressed", side === onPhone);
      button.addEventListener("click", () => {
        view.set({side: `${at + 1}`}, $("rankings"));
        $("sides").children[at].focus();
      });
      append(append(column, "h3", side.name, side.colour), "span", fixed(side.value));
      const list = append(column, "ol");
      // Documents of one rank start at the same height.
      [column.style.gridRow, list.style.gridRow] = [`1 / span ${length + 1}`, `2 / span ${length}`];
      if (!side.top.length) append(list, "li", "Nothing was retrieved.", "muted");
      side.top.forEach((entry, place) => {
        const [item, card = item] = [entry].flat(), part = side.parts?.get(item);
        const facts = [other && move(place + 1, other.ranks[item], side.isSubject), part && [`adds ${fixed(part * unit)}`, "part"]];
        appendCard(list, found, item, card, facts.filter(Boolean), place + 1).classList.toggle("beyond", place >= (cutoff ?? Infinity));
      });
    });
  }

  // As `changes_of` does for the terminal. Here any two of a board's runs may be chosen.
  function changesOf(found, before, after, measure) {
    const counts = (side, item) => side.parts.has(item) || (side.ranks[item] > 0 && side.ranks[item] <= (found.cutoffs[measure] ?? Infinity));
    return [...new Set([...before.parts.keys(), ...after.parts.keys()])]
      .map((item) => ({item, units: (after.parts.get(item) ?? 0) - (before.parts.get(item) ?? 0)}))
      .filter(({units}) => Math.abs(units) > 1)
      .sort((a, b) => Math.abs(b.units) - Math.abs(a.units) || a.item - b.item)
      .map(({item, units}) => ({item, part: units * unit, kind: !counts(after, item) ? "lost" : counts(before, item) ? "reordered" : "gained"}));
  }

  function paintChanges(found, pair, changes, tone) {
    const total = (some) => some.reduce((sum, {part}) => sum + part, 0), cell = (part) => [change(part), tone(part)];
    const listed = changes.slice(0, found.show), others = changes.slice(found.show), blank = ["", "", ""];
    $("unit").textContent = found.ofAnswers ? "Answer" : "Relevant document";
    const ranks = (item) => pair.map((side) => side.ranks[item] || "none").join(" → ");
    fillTable($("changes"), [
      ...listed.map(({item, kind, part}) => ["", gradeText(found, item), ranks(item), [kind, "text"], cell(part)]),
      ...(others.length ? [[count(others.length, "other"), ...blank, cell(total(others))]] : []),
      ["All", ...blank, cell(total(changes))],
    ]).slice(0, listed.length).forEach((row, at) => {
      const [name, title, text] = found.cards[listed[at].item];
      row.dataset.item = listed[at].item;
      append(row.cells[0], "code", name);
      if (title || text) append(row.cells[0], "span", texts[title || text], "start muted").dir = "auto";
    });
    for (const kind of ["lost", "gained", "reordered"]) {
      const some = changes.filter((each) => each.kind === kind);
      if (some.length) append(append($("query-values"), "span", `${some.length} ${kind} `, "share"), "b", ...cell(total(some)));
    }
  }

  function paintMissed(found, sides, subject) {
    const rankOf = (item) => subject.ranks[item] || Number.MAX_SAFE_INTEGER, what = found.ofAnswers ? "answer" : "relevant document";
    const missed = [...Array(found.relevant).keys()].filter((item) => rankOf(item) > found.top)
      .sort((a, b) => found.grades[b] - found.grades[a] || rankOf(a) - rankOf(b));
    const number = found.relevantCount - found.relevant + missed.length, shown = missed.slice(0, found.show);
    $("missed-title").textContent = `Missed by ${subject.name}`;
    $("missed-count").textContent = !found.relevantCount ? `The query has no ${what}.`
      : `Its top ${found.top} lack ${number.toLocaleString("en")} of ${count(found.relevantCount, what)}.` +
        (shown.length < number ? ` These are the first ${shown.length}, by grade.` : "");
    $("missed").replaceChildren();
    const where = (item) => sides.map(({ranks, name}) => [ranks[item] ? `rank ${ranks[item]} in ${name}` : `not in ${name}`, "move"]);
    for (const item of shown) appendCard($("missed"), found, item, item, where(item));
  }

  function paint() {
    const query = current(), found = cases[query], {text, measure, sign, sides: given = [], note = ""} = describe(query) ?? {};
    for (const row of rows) row.setAttribute("aria-current", row.dataset.query === `${query}`);
    const row = rows[order.indexOf(query)], box = row?.closest(".scroll"), top = row && row.offsetTop - box.scrollTop;
    // Only the list scrolls, to keep the query in sight below its heading.
    if (row && (top < row.offsetHeight || top + row.offsetHeight > box.clientHeight)) box.scrollTop = row.offsetTop - box.clientHeight / 3;
    $("rankings").hidden = !given.length;
    if (!given.length) return;
    [$("query-name").textContent, $("query-text").textContent] = [`Query ${queryNames[query]}`, text];
    $("query-place").textContent = order.includes(query) ? `${order.indexOf(query) + 1} of ${order.length}` : "";
    for (const [id, by] of [["previous-query", -1], ["next-query", 1]]) $(id).setAttribute("aria-disabled", step(by) === undefined);

    const sides = given.filter((side) => found.runs[side.run] !== null).map((side, _, kept) => {
      const run = found.runs[side.run], flat = found.parts[measure]?.[run];
      const parts = flat && new Map(flat.flatMap((item, at) => (at % 2 ? [] : [[item, flat[at + 1]]])));
      return {...side, isSubject: side.isSubject || kept.length === 1, ranks: found.ranks[run], top: found.tops[run], parts};
    });
    const [subject, other] = [true, false].map((is) => given.find((side) => side.isSubject === is));
    const tone = (difference) => ["bad", "", "good"][Math.sign(difference) * sign + 1];
    $("query-values").textContent = `${measure} is ${given.map((side) => `${fixed(side.value)} in ${side.name}`).join(" and ")}${other ? ": " : ". "}${note}`;
    if (other) append($("query-values"), "b", change(subject.value - other.value), tone(subject.value - other.value));

    const pair = [false, true].map((is) => sides.find((side) => side.isSubject === is));
    const changes = pair[0]?.parts ? changesOf(found, ...pair, measure) : [];
    const saved = given.filter((side) => found.runs[side.run] === null).map((side) => side.name).join(" and ");
    $("no-parts").textContent = saved ? `The board has only the saved scores of ${saved}.`
      : found.parts[measure] ? "" : `Documents have no parts: ${found.withheld[measure] ?? `${measure} is not a sum over relevant documents`}.`;
    $("parts").hidden = !changes.length;
    if (changes.length) paintChanges(found, pair, changes, tone);
    paintLists(found, sides, measure);
    for (const id of ["missed-title", "missed-count", "missed"]) $(id).hidden = !sides.length;
    if (sides.length) paintMissed(found, sides, pair[1]);
  }

  $("previous-query").addEventListener("click", () => go(step(-1)));
  $("next-query").addEventListener("click", () => go(step(1)));
  document.addEventListener("keydown", (event) => {
    const by = {j: 1, k: -1}[event.key];
    if (by && !event.ctrlKey && !event.metaKey && !event.altKey && !event.target.matches("input, select")) go(step(by));
  });
  $("rankings").addEventListener("pointerover", ({target}) => {
    const item = target.closest("[data-item]")?.dataset.item;
    for (const each of $("rankings").querySelectorAll("[data-item]")) each.classList.toggle("twin", each.dataset.item === item);
  });
  view.watch(["query", "side"], paint);

  return (listed, listedRows) => {
    [order, rows] = [listed, listedRows];
    rows.forEach((row, at) => {
      const button = Object.assign(document.createElement("button"), {type: "button", className: "opens"});
      button.append(...row.cells[0].childNodes);
      row.cells[0].append(button);
      row.dataset.query = order[at];
      row.addEventListener("click", () => {
        go(listed[at]);
        $("rankings").tabIndex = -1;
        $("rankings").focus({preventScroll: true});
        $("rankings").scrollIntoView();
      });
    });
    paint();
  };
}
