"""Measures from their names, in the spellings of ir_measures, trec_eval, ranx and BEIR."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from evalkit.core.errors import InputError, LimitError, shown
from evalkit.measures.parameters import check_parameters, read_number, read_parameters
from evalkit.measures.parsed_measure import Measure
from evalkit.measures.registry import Definition, Spelling, definitions, load_packages, spellings, spellings_of
from evalkit.measures.sets import SETS

MAX_NAME_LENGTH = 1000

MeasureNames: TypeAlias = str | Measure | Iterable[str | Measure]
# Per measure, parameter values that replace its own defaults. A set has one parameter, the members it goes `without`.
# Those under "*" are for every measure that has them.
Defaults: TypeAlias = Mapping[str, Mapping[str, Any]]
_ParsedName: TypeAlias = tuple[str, Spelling, dict[str, Any]]

_NAME = re.compile(r"([^(@]+) *(?:\((.*)\))? *(?:@([^(@]*)(?:\((.*)\))?)?")
_SUFFIXED = re.compile(r"(.+?)(\.|_at_|_)((?:[-+.\d]|p=).*)", re.ASCII | re.IGNORECASE)
_TREC_EVAL_ONLY = "is text, not a number; evalkit trec-eval prints it"
_ONE_AT_A_TIME = "name one measure at a time: repeat -m, or in Python pass a list"
# Words whose nearest spelling is another measure.
_MEANT = {"prec": "Precision", "hit": "Success", "ndcg_exp": "nDCG(dcg='exp-log2')", "nerr": "ERR or nERR_IA"}
# Words that must not be guessed at. A spelling that is registered still counts when it is written exactly.
_REFUSED = {
    "runid": _TREC_EVAL_ONLY,
    "relstring": _TREC_EVAL_ONLY,
    "hits": "is a count in ranx and Success@k elsewhere; write hits@k exactly for the count, or Success@k",
}


def parse_measures(names: MeasureNames, defaults: Defaults | None = None) -> list[Measure]:
    """The measures named, in order, each label once. Takes ir_measures' objects and registered functions too."""
    found: dict[str, Measure] = {}
    for name in names if isinstance(names, Iterable) and not isinstance(names, str | bytes) else [names]:
        for measure in [name] if isinstance(name, Measure) else _parse(_text_of(name), defaults or {}):
            if found.setdefault(measure.label, measure) != measure:
                raise InputError(f"two different measures are labelled {shown(measure.label)}")
    if not found:
        raise InputError("name at least one measure")
    return list(found.values())


def parse_measure(name: str | Measure, defaults: Defaults | None = None) -> Measure:
    """The one measure that a name stands for."""
    first, *others = parse_measures(name, defaults)
    if others:
        raise InputError(f"measure {shown(str(name))} stands for several; name one, such as {first.label}")
    return first


def find_spelling(word: str, *, has_cutoff: bool = True) -> Spelling:
    """Letter case matters only where it tells two meanings apart."""
    known = spellings_of(word)
    if exact := [spelling for spelling in known if spelling.word == word]:
        return exact[-1]
    if word.lower() in _REFUSED:
        raise InputError(f"{word} {_REFUSED[word.lower()]}")
    if not known:
        raise InputError("; ".join(["unknown measure", _suggestion(word), *load_packages()]))
    meanings = {(each.definition, repr(each.parameters), has_cutoff or bool(each.cutoffs)) for each in known}
    if len(meanings) > 1:
        choices = " or ".join(dict.fromkeys(spelling.word for spelling in known))
        raise InputError(f"tools give this word different meanings; write {choices} exactly, or see evalkit measures")
    return known[0]


def _text_of(name: Any) -> str:
    if isinstance(name, str):
        return name
    if type(name).__module__.startswith("ir_measures.measures."):
        return re.sub(r"^Accuracy", "PairAccuracy", str(name))
    if own := [definition.name for definition in definitions().values() if definition.formula is name]:
        return own[0]
    kinds = "a name, one of ir_measures' own measures, or a function under @evalkit.measure"
    raise InputError(f"a measure is {kinds}, not {shown(repr(name))}")


def _parse(text: str, defaults: Defaults) -> list[Measure]:
    if len(text) > MAX_NAME_LENGTH:
        raise LimitError(f"measure {shown(text)}: longer than the limit of {MAX_NAME_LENGTH:,} characters")
    if (key := text.strip().lower()) in SETS:
        members = [name for name in SETS[key] if name not in defaults.get(key, {}).get("without", ())]
        return [measure for name in members for measure in _parse(name, defaults)]
    try:
        return [
            Measure(
                definition,
                check_parameters(definition, given, implied, _defaults_of(definition, defaults)),
                label,
            )
            for label, (_, definition, implied, _), given in _read_name(text.strip())
        ]
    except InputError as error:
        raise type(error)(f"measure {shown(text)}: {_list_advice(text) or error}") from None


def _defaults_of(definition: Definition, defaults: Defaults) -> dict[str, Any]:
    """A measure whose `rel` is None unless it is given is another measure with one, so it gets none."""
    own = {key for key, value in definition.defaults.items() if key != "rel" or value is not None}
    common = {key: value for key, value in defaults.get("*", {}).items() if key in own}
    return {**common, **defaults.get(definition.name, {})}


def _list_advice(text: str) -> str | None:
    """For a name that failed because it is a list, which is more to the point than what its parts lack."""
    bare = re.sub(r"\(.*?\)", "", text.strip())
    if re.search(r",\s*[^\W\d]", bare) or re.search(r"[@._]\d+\s+[^\W\d]", bare):
        return _ONE_AT_A_TIME
    if listed := re.fullmatch(r"(\w+)@([1-9]\d*(?:,[1-9]\d*)+)", bare):
        return f"@ takes one cutoff; for several, write {listed[1]}.{listed[2]}"
    return None


def _read_name(text: str) -> list[_ParsedName]:
    match = _NAME.fullmatch(_from_ranx(text))
    if not match:
        raise InputError("write it like nDCG@10 or AP(rel=2)@100, one measure to a name")
    word, before, at, after = match.groups()
    word, listed = word.strip(), ",".join(filter(None, (before, after)))
    given = read_parameters(listed) if listed else {}
    if at is not None:
        spelling = find_spelling(word)
        return [(text, spelling, _joined(given, {spelling.definition.at: read_number(at.strip())}))]
    if suffixed := _SUFFIXED.fullmatch(word):
        word, separator, suffix = suffixed.groups()
        spelling = find_spelling(word)
        if spelling.definition.suffix and (parameters := spelling.definition.suffix(suffix)) is not None:
            return [(text, spelling, _joined(given, parameters))]
        if "p" in spelling.definition.defaults and separator.lower() != "_at_":
            name = spelling.definition.name
            raise InputError(f"the number could be a persistence or a cutoff; write {name}(p=0.95) or {name}@10")
        cutoffs = list(map(read_number, suffix.split(",")))
        if separator != "." and len(cutoffs) == 1:
            return [(text, spelling, _joined(given, {spelling.definition.at: cutoffs[0]}))]
    else:
        has_cutoff = bool(given.keys() & {"k", "cutoff", "recall", "multiple"})
        spelling = find_spelling(word, has_cutoff=has_cutoff)
        if has_cutoff or not spelling.cutoffs:
            return [(text, spelling, given)]
        cutoffs = list(spelling.cutoffs)
    at, brackets = spelling.definition.at, f"({listed})" if listed else ""
    return [(f"{word}_{_cutoff_text(k, at)}{brackets}", spelling, _joined(given, {at: k})) for k in cutoffs]


def _from_ranx(text: str) -> str:
    """ranx writes a threshold as `map-l2` and a persistence as `rbp.95`."""
    match = re.fullmatch(r"([A-Za-z_@.\d-]+)-l(\d+)", text, re.ASCII) if "-l" in text else None
    name, threshold = (match[1], f"rel={int(match[2])}") if match else (text, "")
    if name.startswith("rbp.") and name[4:].isdecimal():
        return f"GradedRBP(p=0.{name[4:]},{threshold})"
    return f"{name}({threshold})" if threshold else name


def _joined(given: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    if twice := given.keys() & more.keys():
        raise InputError("the cutoff is given twice" if "k" in twice else f"{min(twice)} is given twice")
    return given | more


def _cutoff_text(cutoff: float, at: str) -> str:
    return f"{cutoff:.2f}" if at != "k" and cutoff == round(cutoff, 2) else str(cutoff)


def _suggestion(word: str) -> str:
    from difflib import get_close_matches

    words = {key: known[0].word for key, known in spellings().items()} | {name: name for name in SETS}
    stem = word.lower().rstrip("0123456789")
    if stem != word.lower() and (name := words.get(stem.rstrip(" -"))):
        return f"did you mean {name}@{word[len(stem) :]}?"
    if len(parts := word.lower().split()) > 1 and words.keys() >= set(parts):
        return _ONE_AT_A_TIME
    if meant := _MEANT.get(word.lower()) or words.get(word.lower().removesuffix("_cut")):
        return f"did you mean {meant}?"
    close = get_close_matches(word.lower(), words, n=1)
    return f"did you mean {words[close[0]]}?" if close else "evalkit measures lists them"
