// Any two runs: the verdict on them, their values query by query, and their curves among the others'.

const FEW_QUERY_ROWS = 10, MOST_QUERY_ROWS = 500;
const sideOf = (difference, {sign}) => ["second", "", "accent"][Math.sign(difference) * (sign || 1) + 1];

function setUpPair() {
  const selects = [$("run-a"), $("run-b")];
  for (const select of selects) select.addEventListener("input", () => choosePair(selects.map((each) => names.indexOf(each.value))));
  view.watch(FILTER, () => {
    const visible = visibleRuns();
    for (const select of selects) select.replaceChildren(...visible.map((run) => new Option(`${runs[run].rank}. ${names[run]}`, names[run])));
  });
  view.watch([...PAIR, "measure"], () => {
    const [a, b] = chosenPair(), measure = chosenMeasure();
    if (a === undefined) return;
    [selects[0].value, selects[1].value] = [names[a], names[b]];
    for (const [side, run] of [["a", a], ["b", b]]) for (const name of document.querySelectorAll(`.name-${side}`)) name.textContent = names[run];
    [$("finding").textContent, $("figures").textContent, $("caveat").textContent] = verdict(measure, a, b);
    $("settle").hidden = !$("caveat").textContent;
    const depth = Math.max(...[a, b].map((run) => measure.unjudged[run]?.depth ?? 0));
    $("pool-depth").textContent = depth + Number($("pool-depth").dataset.extra);
    $("method").textContent = measure.tests && a !== b ? `By a ${[measure.method, ...(measure.cautions ?? [])].join("; ")}.` : "";
    const bare = [...new Set([a, b])].filter((run) => !Object.keys(data.curves[run] ?? {}).length).map((run) => names[run]);
    const textContent = `There are no curves for ${bare.join(" or ")}, since saved scores have none.`;
    if ($("no-curves")) Object.assign($("no-curves"), {hidden: !bare.length, textContent});
    const others = measure.tests ? visibleRuns().filter((run) => run !== a) : [];
    $("rivals").closest("details").hidden = !others.length;
    const finding = (name, tested, run, open = "") => {
      const {p, lean} = testOf(tested, a, run), difference = tested.scores[a] - tested.scores[run];
      return [name, change(difference), pText(p), [(lean ? `A is ${leanWord(measure, lean)}` : "Not significant") + open, `text ${sideOf(lean, measure)}`]];
    };
    fillTable($("rivals"), others.map((run) => finding(names[run], measure, run, unjudgedCaveat(measure, a, run) && ", but unequally judged")));
    if (!$("by-collection")) return;
    const collections = a !== b && measure === data.measures[0] ? data.collections : [];
    $("by-collection").parentElement.hidden = !collections.length;
    fillTable($("by-collection"), collections.map((each) => finding(each.name, each, b)));
  });
}

// A row per query: its name, A's value, B's value, the difference, its text and its number.
function queryRows() {
  const [a, b] = chosenPair().map((run) => chosenMeasure().values[run]);
  return a ? data.queries.map((query, at) => [query, a[at], b[at], a[at] - b[at], data.texts?.[at] ?? "", at]) : [];
}

function setUpDifferences(element) {
  const painted = readable(element);
  follow([...PAIR, "measure"], element, () => {
    const rows = queryRows().sort((a, b) => b[3] - a[3]), differences = rows.map((row) => row[3]), measure = chosenMeasure();
    const [higher, lower, tied] = [1, -1, 0].map((sign) => differences.filter((value) => Math.sign(value) === sign).length);
    $("tally").textContent =
      `A is higher on ${count(higher, "query", "queries")}, B on ${lower.toLocaleString("en")}, and they tie on ${tied.toLocaleString("en")}.` +
      (measure.sign < 0 ? " Lower is better." : "");
    const across = {low: 0, high: rows.length, ticks: [], label: "Queries, in order of difference"};
    const chart = frame(element, across, {...roundAxis([0, ...differences]), label: `${measure.by_query}, A − B`}, {height: 240});
    const {svg, x, y} = chart, width = x(1) - x(0) - (x(1) - x(0) > 4 ? 1 : 0);
    for (const sign of [1, -1]) {
      const bars = differences.map((value, at) => (sign * value > 0 ? `M${x(at)} ${y(0)}V${y(value)}h${width}V${y(0)}z` : ""));
      draw(svg, "path", {class: `dot ${sideOf(sign, measure)}`, d: bars.join("")});
    }
    painted(chart, rows.map(([query, a, b, difference, text], at) => (
      {x: at + 0.5, ys: [difference], text: `${query}: A ${fixed(a)}, B ${fixed(b)} (${change(difference)}). ${shorten(text, 120)}`}
    )));
  });
}

// For the view of rankings. A is explained against B, as the differences are A − B.
function describeQuery(query) {
  const [a, b] = chosenPair(), {label, sign, values} = chosenMeasure();
  const sides = [...new Set([a, b])].map((run) => ({run, name: names[run], isSubject: run === a, colour: run === a ? "accent" : "second"}));
  return a === undefined ? null : {text: data.texts?.[query] ?? "", measure: label, sign, sides: sides.map((side) => ({...side, value: values[side.run][query]}))};
}

function setUpQueries() {
  const listed = data.rankings ? rankingsView(data.rankings, data.queries, view, describeQuery) : null;
  $("all-queries").addEventListener("click", () => {
    view.set({"all-queries": !view.state["all-queries"]}, $("queries"));
    if (!view.state["all-queries"]) $("all-queries").scrollIntoView({block: "nearest"});
  });
  sortable($("queries"), view, ["query-sort", "query-reverse", ...PAIR, "measure", "find", "all-queries"], (column, sign) => {
    const sought = view.state.find.trim().toLowerCase(), showsAll = view.state["all-queries"], measure = chosenMeasure();
    const found = queryRows().filter((row) => `${row[0]}\n${row[4]}`.toLowerCase().includes(sought));
    found.sort((a, b) => sign * (column ? a[column] - b[column] : byText(a[0], b[0])));
    const rows = found.slice(0, showsAll ? MOST_QUERY_ROWS : FEW_QUERY_ROWS), total = count(found.length, "query", "queries");
    const filled = fillTable($("queries"), rows.map(([query, a, b, difference]) => [query, fixed(a), fixed(b), [change(difference), sideOf(difference, measure)]]));
    filled.forEach((row, at) => rows[at][4] && append(row.cells[0], "span", ` ${rows[at][4]}`, "muted"));
    listed?.(found.map((row) => row[5]), filled);
    $("more").textContent =
      (rows.length < found.length ? `The first ${rows.length} of ${total}` : total) + (sought ? ` with “${view.state.find.trim()}”.` : ".") +
      (showsAll && rows.length < found.length ? " Sort or search for others." : "");
    const more = found.length > MOST_QUERY_ROWS ? `Show ${MOST_QUERY_ROWS}` : `Show all ${found.length}`;
    Object.assign($("all-queries"), {hidden: found.length <= FEW_QUERY_ROWS, textContent: showsAll ? `Show ${FEW_QUERY_ROWS}` : more});
  });
}

function setUpCurve(element, table, nameOf) {
  const painted = readable(element);
  follow([...PAIR, "curve"], element, () => {
    const name = nameOf(), [a, b] = chosenPair(), others = visibleRuns().filter((run) => run !== a && run !== b);
    const drawn = [...others.map((run) => [run, "faint other"]), [a, "accent"], ...(a === b ? [] : [[b, "second dashed"]])]
      .map(([run, classes]) => ({...data.curves[run][name], classes}))
      .filter((curve) => curve.x);
    const byCutoff = element.id === "cutoff-plot", place = byCutoff ? Math.log10 : Number;
    const last = Math.max(1, ...drawn.map((curve) => curve.x.at(-1)));
    const cutoffs = (last > 100 ? [1, 3, 10, 30, 100, 300, 1000] : [1, 2, 5, 10, 20, 50, 100]).filter((k) => k <= last);
    const across = byCutoff
      ? {low: 0, high: place(last), ticks: cutoffs.map(place), format: (tick) => Math.round(10 ** tick), label: "k"}
      : {...roundAxis([0, 1]), label: "Recall"};
    const label = name.replace(/^IPrec/, "Interpolated precision ").trim();
    const chart = frame(element, across, {...roundAxis([0, ...drawn.flatMap((curve) => curve.y)]), label});
    element.style.setProperty("--others", clamp(3 / Math.sqrt(others.length), 0.15, 1));
    for (const {x, y, classes} of drawn) {
      const points = x.map((value, index) => [place(value), y[index]]);
      trace(chart, points, `line ${classes}`);
      if (classes.includes("other")) continue;
      for (const [at, value] of points) draw(chart.svg, "circle", {class: `dot ${classes}`, cx: chart.x(at), cy: chart.y(value), r: 3});
    }
    // A curve ends with its run, so one of the two can be shorter.
    const pair = [a, b].map((run) => data.curves[run][name] ?? {x: [], y: []}), {x: places} = pair[+(pair[1].x.length > pair[0].x.length)];
    const rows = places.map((at, index) => [`${at}`, ...pair.map(({y}) => (index < y.length ? fixed(y[index]) : "–"))]);
    fillTable(table, rows);
    painted(chart, rows.map(([at, first, second], index) => (
      {x: place(+at), ys: pair.flatMap(({y}) => y.slice(index, index + 1)), text: `${across.label} ${at}: A ${first}, B ${second}`}
    )));
  });
}

if ($("pair")) setUpPair();
if ($("queries")) {
  setUpDifferences($("difference-plot"));
  setUpQueries();
}
if ($("recall-plot")) {
  const [name] = Object.entries(Object.assign({}, ...data.curves)).find(([, curve]) => curve.axis === "recall");
  setUpCurve($("recall-plot"), $("recall-values"), () => name);
}
if ($("cutoff-plot")) setUpCurve($("cutoff-plot"), $("cutoff-values"), () => view.state.curve);
