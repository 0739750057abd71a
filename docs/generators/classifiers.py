"""The models of `evalkit classify`, and how it reads its rows."""

from docs.generators._docstrings import described, rules
from docs.generators._markdown import code, table
from evalkit.inputs.column_names import usual_names
from evalkit.learning.classifying import labelled_rows as rows
from evalkit.learning.classifying.classification import MAX_CLASSES
from evalkit.learning.classifying.classifiers import CLASSIFIERS
from evalkit.learning.classifying.labelled_sources import _HEADER_NAMES


def model_row(name, kind):
    texts = "word counts" if kind.reads_counts else "TF-IDF"
    texts += f" of the {kind.most_terms:,} terms with the highest chi-square" if kind.most_terms else ""
    return f"`{name}`", described(kind.make), "standardised" if kind.standardises else "as they are", texts


def generated():
    more = sorted(_HEADER_NAMES - set(usual_names("label", "id", "title", "text")))
    return "\n\n".join(
        [
            "## Models",
            table(["Model", "Method", "Vectors", "Texts"], [model_row(*each) for each in CLASSIFIERS.items()]),
            f"There may be up to {MAX_CLASSES:,} classes.",
            "## Training rows",
            f"The usual names of the label are {code(usual_names('label'))}. A header is recognised by these, by the "
            f"[names of ids and texts](search.md#collections), by {code(more)}, and by the columns that you name.",
            rules(rows.read_training, rows._is_serial, rows._restates, rows._refuse_possible_header),
            "## Test rows",
            rules(rows.read_test, rows.spelled_alike),
        ]
    )
