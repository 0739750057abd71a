// The page of `evalkit explain`: a list of queries, of which one has its rankings shown.

const data = JSON.parse($("data").textContent);

function setUpExplanation(table) {
  const {runs, columns, queries, texts, measure, sign} = data, isPair = runs.length === 2;
  const shown = [...table.tHead.querySelectorAll("[data-column]")].map((heading) => heading.dataset.column), keys = sortKeys(table);
  const view = viewInAddress({
    query: ["", ...queries],
    side: ["", "1", "2"],
    find: "",
    sort: [keys[1 + shown.indexOf(isPair ? "difference" : "value")], ...keys],
    reverse: false,
  });
  const values = isPair ? [columns.baseline_value, columns.value] : [columns.value];
  const listed = rankingsView(data.rankings, queries, view, (query) => ({
    text: texts[query],
    measure,
    sign,
    sides: runs.map((name, run) => {
      const isSubject = run === runs.length - 1;
      return {run, name, isSubject, colour: isSubject ? "accent" : "second", value: values[run][query]};
    }),
    note: columns.ideal ? `Reranked perfectly it would be ${fixed(columns.reranked[query])}, and ideally ${fixed(columns.ideal[query])}.` : "",
  }));

  function cell(column, value) {
    if (column === "unjudged") return [`${(100 * value).toFixed(0)}%`, column];
    if (!["difference", "lost", "gained", "reordered"].includes(column)) return [fixed(value), column];
    const tone = column === "difference" && Math.abs(value) > 1e-12 ? (sign * value > 0 ? "good" : "bad") : "";
    return [Math.abs(value) > 1e-12 ? change(value) : "0", `${column} ${tone}`];
  }

  sortable(table, view, ["sort", "reverse", "find"], (column, way) => {
    const sought = view.state.find.trim().toLowerCase(), numbers = columns[shown[column - 1]];
    const order = [...queries.keys()].filter((query) => `${queries[query]}\n${texts[query]}`.toLowerCase().includes(sought));
    order.sort((a, b) => way * (numbers ? numbers[a] - numbers[b] : byText(queries[a], queries[b])));
    const rows = fillTable(table, order.map((query) => [queries[query], ...shown.map((key) => cell(key, columns[key][query]))]));
    rows.forEach((row, at) => texts[order[at]] && append(row.cells[0], "span", ` ${texts[order[at]]}`, "muted"));
    $("more").textContent = count(order.length, "query", "queries") + (sought ? ` with “${view.state.find.trim()}”.` : ".");
    listed(order, rows);
  });
}

if ($("queries")) setUpExplanation($("queries"));
