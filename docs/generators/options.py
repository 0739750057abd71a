"""The options that commands share, from their declarations."""

from docs.generators._markdown import table
from evalkit.cli._remote import ConnectionOptions
from evalkit.comparing.options import BaselineOptions, ContrastOptions, DirectionOptions
from evalkit.core.options import declared, flag
from evalkit.inputs.options import ReadingOptions
from evalkit.runs.options import OrderOptions, WritingOptions
from evalkit.scoring.gate_options import RequireOptions
from evalkit.scoring.settings import IntervalOptions, SettingOptions, StrataOptions
from evalkit.stats.options import HypothesisOptions

SECTIONS = {
    "Reading": (ReadingOptions, "They are needed only where an [input](../inputs.md) leaves something open."),
    "Scoring": (SettingOptions, "They decide a [score](../scoring.md). A convention may change the defaults."),
    "Intervals": (IntervalOptions, "They are for `score`."),
    "Groups and weights": (StrataOptions, "They are for `score` and [`compare`](../compare.md)."),
    "Testing": (
        HypothesisOptions,
        "They choose the [statistics](../statistics.md) of `compare`. A leaderboard takes all but the last three.",
    ),
    "Comparing": (ContrastOptions, "They are for `compare`."),
    "Requirements": (RequireOptions, "They set a [gate](../gates.md) in `score` and `compare`."),
    "Baseline": (BaselineOptions, "It is for `compare`, and a [gate](../gates.md) may need it."),
    "Direction": (DirectionOptions, "They are for `compare`."),
    "Ordering": (OrderOptions, "They give the runs of [`fuse`, `pool` and `overlap`](../track.md) their order."),
    "Writing": (WritingOptions, "They are for `convert` and `write_run`."),
    "Connecting": (ConnectionOptions, "They go with `--server`. In Python, `Client` takes the `token` itself."),
}


def option_row(name, option):
    typed = f"{flag(name)} {option.metavar or ''}".strip()
    return [
        f"`{typed}`" + f", `--no-{typed[2:]}`" * option.has_opposite,
        "" if name == "token_file" else f"`{name}`",
        ", ".join(f"`{choice}`" for choice in option.choices),
        "" if option.default is None else "off" if option.default is False else f"`{option.default}`",
        option.help,
    ]


def generated():
    parts = []
    for title, (declaration, about) in SECTIONS.items():
        rows = [option_row(name, option) for name, option in declared(declaration).items()]
        parts += [f"## {title}", about, table(["Flag", "Keyword", "Choices", "Default", "Meaning"], rows)]
    return "\n\n".join(parts)
