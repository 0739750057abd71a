"""Measures as trec_eval names, orders and parameterises them. Both stand-ins build on this."""

from collections.abc import Mapping

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, shown
from evalkit.measures import JudgedRanking, Measure
from evalkit.measures.names import find_spelling
from evalkit.measures.parameters import check_parameters, read_number
from evalkit.measures.parsed_measure import logarithms
from evalkit.measures.sets import SETS
from evalkit.scoring.conventions import CONVENTIONS


def _printing_order() -> list[str]:
    names = ["runid", *SETS["all_trec"]]
    for before, more in (
        ("recall", ["relstring"]),
        ("ndcg", ["dcg", "ideal_dcg"]),
        ("rbp", [*SETS["all_prefs"][1:], *SETS["qrels_jg"][1:], "yaap"]),
    ):
        names[names.index(before) : names.index(before)] = more
    return names


NAMES = _printing_order()


def members(nickname: str, convention: str) -> list[str]:
    """With the two that are text and so in no set of evalkit's own."""
    without = CONVENTIONS[convention].parameters.get(nickname, {}).get("without", ())
    texts = ["runid", "relstring"] if nickname == "all_trec" else ["runid"]
    return [*texts, *(name for name in SETS[nickname] if name not in without)]


def takes_parameters(name: str) -> bool:
    if name in ("runid", "relstring"):
        return name == "relstring"
    spelling = find_spelling(name, has_cutoff=False)
    return bool(spelling.cutoffs or spelling.definition.suffix)


def measures_of(name: str, suffix: str | None, convention: str, settings: Mapping[str, float]) -> list[Measure]:
    """What `-m name.suffix` asks for, labelled as trec_eval prints it. `settings` go to the measures that take them."""
    _, definition, implied, cutoffs = find_spelling(name, has_cutoff=False)
    defaults = CONVENTIONS[convention].parameters.get(definition.name, {})
    try:
        if cutoffs:
            form = "d" if definition.at == "k" else ".2f"
            cutoffs = cutoffs if suffix is None else _read_cutoffs(suffix, is_whole=definition.at == "k")
            variants = [(f"{name}_{at:{form}}", {**defaults, **implied, definition.at: at}) for at in cutoffs]
        elif suffix is None or definition.suffix is None:
            variants = [(name, {**defaults, **implied})]
        elif (given := definition.suffix(suffix)) is None:
            raise InputError(f"its parameters are gains, as in {name}.1=3,2=9; ndcg_cut takes cutoffs")
        else:
            variants = [(f"{name}_{suffix}", check_parameters(definition, given, implied, defaults))]
    except InputError as error:
        raise type(error)(f"measure {shown(f'{name}.{suffix}')}: {error}") from None
    # NumRet would take `rel` to mean the relevant documents alone.
    taken = {key: value for key, value in settings.items() if definition.defaults.get(key) is not None}
    return [Measure(definition, parameters | taken, label) for label, parameters in variants]


def trec_values(measure: Measure, ranking: JudgedRanking, rel: float) -> Floats:
    """What trec_eval holds for each query, which for a geometric mean is the logarithm."""
    values = measure.formula_values(ranking)
    if measure.definition.name == "Rndcg":
        return values * (ranking.judgments.relevant(rel) > 0)
    return logarithms(values) if measure.definition.aggregate == "geometric" else values


def _read_cutoffs(text: str, *, is_whole: bool) -> list[float]:
    numbers = list(map(read_number, text.split(",")))
    # Wider than evalkit's own names allow: people write sys.maxsize for no cutoff.
    low, high = (1, 2**63 - 1) if is_whole else (0, 10**6)
    if not all(low <= number <= high for number in numbers):
        raise InputError(f"cutoffs are numbers from {low} to {high:,}, with commas between them")
    return sorted({int(number) if is_whole else number for number in numbers})
