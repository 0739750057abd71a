// A leaderboard's data and its view, and what follows from the two. A run is known by its index in rank order.

const data = JSON.parse($("data").textContent), runs = data.runs, names = runs.map((run) => run.name);
const optionsOf = (id) => [...($(id)?.options ?? [])].map((option) => option.value);

const FILTER = ["filter", "top"], PAIR = [...FILTER, "a", "b"];
const view = viewInAddress({
  filter: "",
  top: false,
  sort: sortKeys($("runs")),
  reverse: false,
  a: ["", ...names],
  b: ["", ...names],
  measure: data.measures.map((measure) => measure.label),
  curve: optionsOf("curve"),
  find: "",
  "query-sort": $("queries") ? ["A − B", ...sortKeys($("queries"))] : [],
  "query-reverse": false,
  "all-queries": false,
  ...(data.rankings && {query: ["", ...data.queries], side: ["", "1", "2"]}),
});

const runRows = [...$("runs").tBodies[0].rows];
const wordsOf = (row) => [...row.querySelectorAll(".run span, td.text")].map((cell) => cell.textContent).join("\n").toLowerCase();
const runWords = runRows.map(wordsOf);

// The runs that the filter lets through. Every part of the page shows only these.
function visibleRuns() {
  const terms = view.state.filter.toLowerCase().split(",").map((term) => term.trim()).filter(Boolean);
  const matches = (run) => !terms.length || terms.some((term) => runWords[run].includes(term));
  return [...runs.keys()].filter((run) => matches(run) && !(view.state.top && runs[run].tied_with_leader === false));
}

// Where the address names none that is visible, the first run and the next one of another rank.
function chosenPair() {
  const visible = visibleRuns(), [a, b] = ["a", "b"].map((key) => visible.find((run) => names[run] === view.state[key]));
  const first = a ?? visible.find((run) => run !== b) ?? b, others = visible.filter((run) => run !== first);
  return visible.length ? [first, b ?? others.find((run) => runs[run].rank !== runs[first].rank) ?? others[0] ?? first] : [];
}

const choosePair = ([a, b]) => view.set({a: names[a], b: names[b]}, $("pair"));
const chosenMeasure = () => data.measures.find((measure) => measure.label === view.state.measure);

// Paints when one of these fields or the element's width changes, unless the filter leaves nothing to paint.
function follow(keys, element, paint) {
  const repaint = () => visibleRuns().length && paint();
  view.watch(keys, repaint);
  keepPainted(element, repaint);
}

// Keeps both ends, since the names of one team's runs tend to differ in their last letters.
function shorten(name, letters) {
  const tail = Math.floor(letters / 2);
  return name.length <= letters ? name : `${name.slice(0, letters - tail - 1)}…${name.slice(-tail)}`;
}

// `lean` is 1 where the test finds a higher than b, -1 where it finds it lower, and otherwise 0.
function testOf({tests}, a, b) {
  const [above, below] = a < b ? [a, b] : [b, a];
  return {p: tests.p[below][above], lean: ("-=+".indexOf(tests.leans[below][above]) - 1) * (a === below ? 1 : -1)};
}

const pText = (p) => (p < 0.0001 ? "< 0.0001" : `${p}`);
const leanWord = ({sign}, lean) => (sign ? (sign * lean > 0 ? "better" : "worse") : lean > 0 ? "higher" : "lower");

// Where pooled qrels cover two runs unequally, by the rule and in the words of `evalkit compare`.
function unjudgedCaveat({label, unjudged}, a, b) {
  if (!unjudged[a] || !unjudged[b]) return "";
  const [more, less] = [a, b].sort((one, other) => unjudged[one].share - unjudged[other].share), {depth, share, rise} = unjudged[less];
  if (share - unjudged[more].share < 0.05 - 1e-12 || rise <= 1e-12) return "";
  const [lacking, other] = [share, unjudged[more].share].map((each) => `${(100 * each).toFixed(0)}%`);
  return `But unjudged documents could change this: the qrels lack ${lacking} of ${names[less]}'s top ${depth.toLocaleString("en")}, ` +
    `against ${other} of ${names[more]}'s. If those documents were all fully relevant, ${names[less]} would gain ${rise < 0.001 ? +rise.toPrecision(2) : fixed(rise)} on ${label}.`;
}

// What can be said of two runs on a measure: a finding, the numbers behind it, and any caveat.
function verdict(measure, a, b) {
  const {title, scores, tests, untested} = measure;
  if (a === b) return [`${names[a]} has ${title} ${fixed(scores[a])}.`, "", ""];
  const caveat = unjudgedCaveat(measure, a, b);
  const numbers = `${fixed(scores[a])} against ${fixed(scores[b])} (${change(scores[a] - scores[b])})`;
  if (!tests) return [`${names[a]} and ${names[b]} are not tested on ${title}: ${untested}.`, `${numbers}.`, caveat];
  const {p, lean} = testOf(measure, a, b);
  const finding = lean
    ? `${names[a]} is significantly ${leanWord(measure, lean)} than ${names[b]} on ${title}.`
    : `No significant difference between ${names[a]} and ${names[b]} on ${title}.`;
  return [finding, `${numbers}, adjusted p ${p < 0.0001 ? "" : "= "}${pText(p)}.`, caveat];
}
