"""Compare systems on each of several collections, with one correction over a stated family of the comparisons."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from evalkit.comparing.baseline import Baseline
from evalkit.comparing.board_plan import Part, Plan
from evalkit.comparing.collections_table import CollectionsTable
from evalkit.comparing.conclusions import conclude
from evalkit.comparing.contrasts import Contrasts, Row, check_size, fitted_procedure, rows_of_family
from evalkit.comparing.options import BaselineOptions, DirectionOptions
from evalkit.comparing.sources import gather
from evalkit.comparing.unjudged import about_many
from evalkit.core.errors import InputError, about, counted, require_choice, shown
from evalkit.core.model_marks import MODEL_LABELLED
from evalkit.core.options import among, declared, hint, refuse_unused
from evalkit.inputs.run_names import is_path
from evalkit.scoring.settings import EvaluatorOptions
from evalkit.scoring.strata import stratify
from evalkit.stats import pairwise
from evalkit.stats.families import describe_family
from evalkit.stats.hypotheses import SIDES
from evalkit.stats.options import ProcedureOptions
from evalkit.stats.procedure import Procedure

# What the members of a family share, and how a caption says so.
_FAMILIES = {
    "column": (("collection", "measure"), "in each column"),
    "measure": (("measure",), "for each measure, all collections together"),
    "table": ((), "in the whole table"),
}
_ONE_COLLECTION = "is for one collection; compare its runs and qrels instead"


def compare_across(
    plan: Plan, measures: Any, given: dict[str, Any], correct_over: str | None, digits: int | None
) -> CollectionsTable:
    """The arguments are those of `compare`."""
    procedure, family, systems = Procedure.chosen(given), correct_over or "measure", plan.systems
    require_choice(f"value for {hint('correct_over')}:", family, _FAMILIES)
    _check_options(given | {"correct_over": correct_over}, procedure, plan)
    _check_runs(plan)
    chosen = next(iter(Baseline(given.get("baseline")).first(dict.fromkeys(systems))))
    baseline = None if given.get("all_pairs") else chosen
    measures = plan.measures_or_usual(list(measures) if isinstance(measures, Iterator) else measures)
    parts = {}
    for name, part in plan.parts.items():
        with about(shown(name)):
            parts[name] = _contrasts(part, measures, given, procedure, baseline)
    first = next(iter(parts.values()))
    labels, tested = list(first.paired.values), {name: each for name, each in parts.items() if len(each.pairs)}
    rows = _rows(tested, labels, family)

    collections = {name: _record(each) for name, each in parts.items()}
    table = CollectionsTable(
        comparisons=[row for each in rows.values() for row in each],
        summary={run: {label: _mean(collections, run, label) for label in labels} for run in systems},
        conclusions=[],
        queries=sum(each["queries"] for each in collections.values()),
        method=_method(list(tested.values()), labels, family, baseline),
        lower_is_better=first.paired.lower_is_better,
        unknown_direction=first.paired.unknown_direction,
        digits=digits,
        collections=collections,
        metadata={run: dict(own) for run, own in plan.metadata.items() if own},
        title=plan.title,
        description=plan.description,
    )
    for name, contrasts in parts.items():
        _add_findings(table, name, contrasts, rows.get(name, []))
    return table


def _check_options(given: dict[str, Any], procedure: Procedure, plan: Plan) -> None:
    usable = {"all_pairs", "correct_over"}.union(
        *map(declared, (BaselineOptions, DirectionOptions, ProcedureOptions, EvaluatorOptions))
    )
    refuse_unused(given, [name for name in given if name not in usable and given[name] is not False], _ONE_COLLECTION)
    if procedure.alternative not in SIDES:
        raise InputError(f"{hint('alternative', procedure.alternative)} sets a gate, which {_ONE_COLLECTION}")
    if len(plan.parts) > 1 and not (isinstance(given.get("queries"), str) and given["queries"] in ("judged", "shared")):
        refuse_unused(given, ["queries"], "lists one collection's ids; give each its own queries in the board file")
    if given.get("all_pairs"):
        refuse_unused(given, ["baseline"], f"has no part in {hint('all_pairs', True)}")
    if procedure.correction == "none":
        refuse_unused(given, ["correct_over"], f"has no part in {hint('correction', 'none')}")


def _check_runs(plan: Plan) -> None:
    """Before any long work. A file that is not there may be a slip, so only the board can say that a run is missing."""
    for collection, part in plan.parts.items():
        if not part.runs:
            raise InputError(f"no system has a run for {shown(collection)}")
        for name, run in part.runs.items():
            if is_path(run) and not os.path.exists(run):
                if name in plan.recipes:
                    raise InputError(f"{run}: no such file; evalkit baselines, given the board file, writes it")
                raise InputError(
                    f"{run}: no such file; if {shown(name)} has no run for {shown(collection)}, "
                    "give its path as a table of the collections that it has"
                )


def _contrasts(
    part: Part, measures: Any, given: dict[str, Any], procedure: Procedure, baseline: str | None
) -> Contrasts:
    options = part.options | among(EvaluatorOptions, given)
    paired = gather(part.runs, part.qrels, measures, None, options, needs_two=False).directed(given)
    if paired.estimated:
        raise InputError(f"a sample of judgments gives estimates with intervals, and {_ONE_COLLECTION}")
    count = len(paired.runs)
    check_size((count - 1 if baseline else math.comb(count, 2)) * len(paired.values))
    if baseline is None:
        pairs = pairwise.all_pairs(count)
    else:
        pairs = (
            pairwise.against(paired.runs.index(baseline), count) if baseline in paired.runs else np.zeros((0, 2), int)
        )
    if len(pairs) and len(paired.queries) < 2:
        raise InputError(f"a paired test needs at least 2 queries; got {len(paired.queries)}")
    return Contrasts(paired, pairs, fitted_procedure(procedure, paired, given), stratify(paired.queries))


def _rows(tested: Mapping[str, Contrasts], labels: list[str], family: str) -> dict[str, list[Row]]:
    if not tested:
        raise InputError("there is nothing to compare: no collection has a run of the baseline and of another system")
    families = defaultdict(list)
    for label in labels:
        for name in tested:
            column = {"collection": name, "measure": label}
            families[tuple(column[key] for key in _FAMILIES[family][0])].append((name, label))
    rows: dict[str, list[Row]] = {name: [] for name in tested}
    for columns in families.values():
        found = rows_of_family([(tested[name], label) for name, label in columns])
        for (name, _), own in zip(columns, found, strict=True):
            rows[name] += [{"collection": name, **row} for row in own]
    return rows


def _method(tested: list[Contrasts], labels: list[str], family: str, baseline: str | None) -> dict[str, Any]:
    procedure, sizes = tested[0].procedure, [len(each.pairs) for each in tested]
    columns = {"column": [max(sizes)], "measure": sizes, "table": sizes * len(labels)}[family]
    description = describe_family(procedure, columns, "column")
    if family == "column" and len(set(sizes)) > 1:
        description = description.replace(" over ", " over up to ")
    if procedure.correction != "none" and len(sizes) * len(labels) > 1:
        description += " " + _FAMILIES["table" if family == "measure" and len(labels) == 1 else family][1]
    return tested[0].method(baseline is None) | {
        "description": description,
        "baseline": baseline,
        "correct_over": family,
        "n_resamples": max(each.n_resamples or 0 for each in tested) or None,
    }


def _record(contrasts: Contrasts) -> dict[str, Any]:
    paired = contrasts.paired
    return {
        "queries": len(paired.queries),
        "summary": contrasts.summary(),
        "measures": {label: str(measure) for label, measure in paired.measures.items()},
        "settings": paired.settings,
        "model_labelled": any(MODEL_LABELLED in notice for notice in paired.notices),
    }


def _mean(collections: Mapping[str, dict[str, Any]], run: str, label: str) -> Any:
    """None for a run that lacks a collection: a mean over fewer would reward leaving out the hard ones."""
    summaries = [each["summary"].get(run) for each in collections.values()]
    return None if None in summaries else sum(each[label] for each in summaries) / len(summaries)


def _add_findings(table: CollectionsTable, name: str, contrasts: Contrasts, rows: list[Row]) -> None:
    paired, procedure = contrasts.paired, contrasts.procedure
    gaps = contrasts.gaps(rows)
    sample = counted(len(paired.queries), "query", "queries")
    table.conclusions += [
        f"{name}: {text}" for text in conclude(rows, procedure.alternative, procedure.margin, sample, gaps)
    ]
    table.unjudged = [*(table.unjudged or ()), *({"collection": name, **gap} for gap in gaps)] or None
    # The table shows no conclusions, and its marks alone would hide these.
    doubts = [about_many(gaps).removeprefix(" But ").removesuffix(".")] if gaps else []
    doubts += [
        f"on {row['measure']} the test opposes the means of {row['run']} and {row['baseline']}, so neither is marked"
        for row in rows
        if row["verdict"] == "mixed"
    ]
    table.notices += [f"{name}: {text}" for text in dict.fromkeys([*paired.notices, *contrasts.notices, *doubts])]
