"""The registry as something to read."""

from typing import Any

from evalkit.core.errors import InputError, shown
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.measures.names import find_spelling, parse_measures
from evalkit.measures.parsed_measure import Measure
from evalkit.measures.registry import REQUIRED, Definition, definitions, load_packages, spellings
from evalkit.measures.sets import SETS

_SUMMARIES = {"sum": "Summed over queries.", "geometric": "Geometric mean over queries."}
_QRELS = {
    "subtopics": "Reads the qrels' second column as a subtopic.",
    "groups": "Reads the qrels' second column as a judgment group.",
    "preferences": "Reads the qrels as preferences.",
}


class Catalogue(Result):
    """All measures or the members of a set in brief, or the one that `name` spells in full."""

    def __init__(self, name: str | None = None) -> None:
        self.notices = list(load_packages())
        self._is_single = name is not None and name.lower() not in SETS
        if name is None:
            chosen = sorted(definitions().values(), key=lambda definition: definition.name.lower())
        elif name.lower() in spellings():
            try:
                chosen = [find_spelling(name).definition]
            except InputError as error:
                raise InputError(f"measure {shown(name)}: {error}") from None
        else:
            chosen = list(dict.fromkeys(measure.definition for measure in parse_measures(name)))
        self.entries = [entry_of(definition) for definition in chosen]

    def to_dict(self) -> dict[str, Any]:
        return {"measures": self.entries, "notices": self.notices}

    def to_table(self) -> Table:
        rows = [(entry["name"], paragraphs_of(entry["description"])[0]) for entry in self.entries]
        return Table(["measure", "meaning"], rows)

    def sections(self) -> list[Table | str]:
        if not self._is_single:
            return [self.to_table()]
        (entry,) = self.entries
        words = f"Spellings: {', '.join(entry['spellings'])}"
        return list(filter(None, [entry["usage"], *paragraphs_of(entry["description"]), traits_of(entry), words]))


def entry_of(definition: Definition) -> dict[str, Any]:
    """What `evalkit measures --format json` says of each measure, in its list `measures`.

    Keys:
        name, usage, description: the same as in the measure's entry in the reference.
        spellings: every word for the measure.
        implied: for each word that sets parameters, the measure that it stands for.
        default_cutoffs: for each word that is one of trec_eval's lists, its cutoffs.
        aggregate: `mean`, `sum` or `geometric`.
        qrels: `plain`, `subtopics`, `groups` or `preferences`.
        ties: which of `best`, `worst` and `average` it takes.
        lower_is_better: true or false.
    """
    others = {name: value for name, value in definition.defaults.items() if name not in (definition.at, "judged_only")}
    listed = ", ".join(name if default is REQUIRED else f"{name}={default!r}" for name, default in others.items())
    at = f"@{definition.at}" if definition.at in definition.defaults else ""
    if at and definition.defaults[definition.at] is not REQUIRED:
        at = f"[{at}]"
    known = [each for group in spellings().values() for each in group if each.definition is definition]
    return {
        "name": definition.name,
        "usage": definition.name + (f"({listed})" if listed else "") + at,
        "description": definition.description,
        "spellings": list(dict.fromkeys(each.word for each in known)),
        "implied": {each.word: str(Measure(definition, each.parameters)) for each in known if each.parameters},
        "default_cutoffs": {each.word: list(each.cutoffs) for each in known if each.cutoffs},
        "aggregate": definition.aggregate,
        "qrels": definition.qrels,
        "ties": ["best", "worst"] * definition.rises_with_grade + ["average"] * definition.averages_ties,
        "lower_is_better": definition.lower_is_better,
    }


def paragraphs_of(description: str) -> list[str]:
    return [paragraph.replace("\n", " ") for paragraph in description.split("\n\n")]


def traits_of(entry: dict[str, Any], code: str = "{}") -> str:
    """The entry's remaining facts as sentences. `code` is how to write a name."""
    sentences = [
        _QRELS.get(entry["qrels"]),
        _SUMMARIES.get(entry["aggregate"]),
        entry["lower_is_better"] and "Lower is better.",
        entry["ties"] and f"Takes {code.format('--ties ' + '|'.join(entry['ties']))}.",
        *(f"{code.format(word)} is {code.format(meaning)}." for word, meaning in entry["implied"].items()),
        *(
            f"A bare {code.format(word)} is the list {', '.join(map(str, cutoffs))}."
            for word, cutoffs in entry["default_cutoffs"].items()
        ),
    ]
    return " ".join(filter(None, sentences))
