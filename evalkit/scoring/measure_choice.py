"""Settle an evaluator's convention and measures, and refuse those that its qrels or tie rule make meaningless."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evalkit.core.conflicts import settle_conflicts
from evalkit.core.errors import InputError, samples
from evalkit.core.notices import Shareable
from evalkit.core.options import defaults, hint
from evalkit.core.qrels import Qrels
from evalkit.inputs.datasets import id_of
from evalkit.measures import Judgments, Measure, MeasureNames, parse_measures
from evalkit.scoring.collection_conventions import convention_of
from evalkit.scoring.conventions import ANSWER_MEASURES, CONVENTIONS, DEFAULT_MEASURES, Convention
from evalkit.scoring.sampled_qrels import is_sample, reads_strata, sample_notice
from evalkit.scoring.settings import SettingOptions, Settings, resolve_settings


class Choice(NamedTuple):
    settings: Settings
    measures: list[Measure]
    notices: list[str]


def needs_groups(names: MeasureNames | None) -> bool:
    """Whether the qrels must be read with their subtopics or judgment groups."""
    return names is not None and any(measure.definition.qrels != "plain" for measure in parse_measures(names))


def reads_groups(source: Any, names: MeasureNames | None, options: Mapping[str, Any]) -> bool:
    """Whether these measures need groups, or those of the convention that is named or of the source's collection."""
    collection = source.dataset_id if isinstance(source, Qrels) else id_of(source)
    official = (*convention_of(collection)[1].measures, *_named(options).measures)
    return needs_groups(names) or needs_groups(official or None)


def by_convention(qrels: Qrels, options: Mapping[str, Any]) -> Qrels:
    """The rows as read, with conflicts settled if the convention that is named has a rule for them."""
    rule = _named(options).conflicts
    return settle_conflicts(qrels, rule) if rule else qrels


def choose(qrels: Qrels, names: MeasureNames | None, options: dict[str, Any], *, strict: bool) -> Choice:
    notices = []
    own_name, own = convention_of(qrels.dataset_id)
    name = options.get("convention") or own_name
    settings = resolve_settings(**options | {"convention": name})
    convention = own if name == own_name else CONVENTIONS[name]
    if name != "default" and not options.get("convention"):
        effects = {key: getattr(settings, key) for key in convention.settings} | convention.rules()
        notices.append(", ".join([f"{qrels.dataset_id} selects the {name} convention", *_written(effects)]))
    # A collection's conflicts are settled as it is read, under any convention.
    if name != own_name and (lost := _written(own._replace(conflicts=None).rules())):
        notices.append(f"{qrels.dataset_id} is scored without the {own_name} convention's {', '.join(lost)}")

    _check_answer_settings(qrels, settings)
    usual = ANSWER_MEASURES if qrels.match != "id" else convention.measures or own.measures or DEFAULT_MEASURES
    measures = parse_measures(usual if names is None else names, convention.parameters)
    official = max(own.threshold, convention.threshold)
    if differing := [each.label for each in measures if official != 1 and each.threshold not in (None, official)]:
        notices.append(
            f"{samples(differing)}: the official threshold for this collection is rel={official}, "
            f"as in AP(rel={official}); computed as named"
        )
    graded = [each for each in measures if each.definition.rises_with_grade and each.threshold is None]
    if "gains" in convention.rules() and (raw := [each.label for each in graded if "gains" not in each.parameters]):
        notices.append(f"{samples(raw)}: computed on the grades as they stand, not on the {name} convention's gains")

    if strict and convention.lowest is not None and (lowest := qrels.grades.min()) < convention.lowest:
        shifted = f"has the grade {lowest:g}, where the {name} convention's start at {convention.lowest:g}"
        raise InputError(f"{qrels.name}: {shifted}; if they are shifted, use {hint('convention', 'default')}")

    usable = []
    top_grade = float(qrels.grades.max())
    if strict and top_grade <= 0:
        raise InputError(f"{qrels.name}: no grade is positive, so nothing is relevant")
    for measure in measures:
        cause = _objection(measure, qrels, settings, top_grade if strict else float("inf"))
        if cause is None:
            usable.append(measure)
        elif names is None:
            notices.append(f"{measure.label} is left out: {cause}")
        else:
            raise InputError(f"measure {measure.label}: {cause}")
    if not usable:
        raise InputError(f"no default measure fits; name one ({notices[-1]})")
    diverse = [each.label for each in usable if each.definition.qrels == "subtopics"]
    if diverse and qrels.by_group and qrels.by_group.query_offsets[-1] == len(qrels.queries):
        notices.append(f"{samples(diverse)}: no query has more than one subtopic, so these may not be subtopic qrels")
    plain = [each.label for each in usable if each.definition.qrels == "plain" and each.definition.name != "NumQ"]
    if plain and (table := qrels.by_group) and (table.rows.grades != qrels.grades[table.document]).any():
        notices.append(f"{samples(plain)}: a document counts with the highest grade that any group gives it")
    if is_sample(qrels):
        notices.append(sample_notice(usable, judged_only=settings.judged_only, has_strata=qrels.strata is not None))
    return Choice(settings, usable, list(map(Shareable, notices)))


def judgments_of(qrels: Qrels) -> Judgments:
    judgments = Judgments(qrels.offsets, qrels.grades, is_sample=is_sample(qrels))
    judgments.by_model, judgments.strata = qrels.by_model, qrels.stratum_numbers
    if (table := qrels.by_group) is not None:
        from evalkit.measures.groups import Groups

        rows = Judgments(table.offsets, table.rows.grades)
        judgments.groups = Groups(table.query_offsets, rows, table.document, table.subgroup)
    return judgments


def _named(options: Mapping[str, Any]) -> Convention:
    name = options.get("convention")
    return CONVENTIONS[resolve_settings(convention=name).convention if name else "default"]


def _written(effects: Mapping[str, Any]) -> list[str]:
    return [f"{key}={value}".replace(" ", "") for key, value in effects.items()]


def _check_answer_settings(qrels: Qrels, settings: Settings) -> None:
    if qrels.match == "id":
        if settings.min_overlap != defaults(SettingOptions)["min_overlap"]:
            raise InputError(f"{hint('min_overlap')} is for qrels that mark answers by span, page or text")
        return
    unfit = {"ties": settings.ties not in ("id", "file"), "judged_only": settings.judged_only}
    unfit |= {"drop_self": settings.drop_self, "parent": qrels.match == "text" and settings.parent is not None}
    for name in (name for name, is_set in unfit.items() if is_set):
        option = hint(name, settings.ties if name == "ties" else None)
        raise InputError(f"{option} does not go with {qrels.name}, which marks its answers by {qrels.match}")


def _answer_objection(measure: Measure, qrels: Qrels) -> str | None:
    from evalkit.measures.answers import ON_ANSWERS

    if qrels.match == "id":
        return f"it needs answers with a start and an end, pages or texts; {qrels.name} judges whole documents"
    if qrels.match == "page" and measure.parameters.get("chars"):
        return "ranges of pages have no characters to count; use a cutoff, as in SpanRecall@5"
    if measure.judged_only or (measure.definition.reads == "ranking" and measure.definition.name not in ON_ANSWERS):
        usable = "SpanRecall, SpanPrecision, SpanIoU, RR, Success, R, P, AP or nDCG"
        return f"it is not defined on answers that are marked by {qrels.match}; use {usable}"
    return None


def _objection(measure: Measure, qrels: Qrels, settings: Settings, top_grade: float) -> str | None:
    if measure.is_time:
        return "a time does not depend on judgments" if measure.judged_only else None
    if (qrels.match != "id" or measure.definition.reads == "spans") and (cause := _answer_objection(measure, qrels)):
        return cause
    if qrels.strata is not None and reads_strata([measure]) and not qrels.strata.lengths.all():
        fix = hint("qrels_columns", "stratum=none")
        return f"{qrels.name} leaves the stratum of some rows empty; fill it in, or use {fix}"
    if measure.threshold is not None and measure.threshold > top_grade:
        return f"no grade reaches rel={measure.threshold:g}; the highest is {top_grade:g}"
    if settings.ties in ("best", "worst") and not measure.rises_over(qrels.grades):
        return f"it does not always rise with the grade, so ties={settings.ties} would not bound it"
    if settings.ties == "average" and not measure.definition.averages_ties:
        return "it has no exact mean over the orders of ties"
    if settings.ties == "average" and settings.depth is not None and (settings.judged_only or measure.judged_only):
        return "with both a depth and judged_only it has no exact mean over the orders of ties"
    if (table := qrels.by_group) and measure.definition.qrels in ("subtopics", "groups"):
        if table.rows.subgroups is not None:
            return f"{qrels.name} holds preferences, which only the prefs measures read"
        if measure.definition.qrels == "subtopics" and table.rows.groups is None:
            return f"it needs each judgment's subtopic, as in the second column of TREC qrels; {qrels.name} has none"
    return None
