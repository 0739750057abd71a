"""Plots saved as SVG, PNG or PDF. They need matplotlib, which the `plots` extra brings."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.core.errors import InputError, import_extra
from evalkit.inputs.output import PathLike, check_output, open_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What each format is told to leave out, so that the same plot is the same file.
_UNDATED = {"svg": {"Date": None}, "png": {}, "pdf": {"CreationDate": None}}
PLOT_FORMATS = tuple(_UNDATED)
# After Okabe and Ito: they stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
GREY = "#9aa3ad"
_STYLE = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "savefig.dpi": 200,
    "svg.hashsalt": "evalkit",
    "text.parse_math": False,  # A name may hold dollar signs.
    "text.usetex": False,
}


def check_plot(path: PathLike, *, force: bool = False, inputs: Iterable[object] = ()) -> str:
    """Refuse now, before long work, what `figure` would refuse. Returns the format, which the suffix names."""
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in PLOT_FORMATS:
        raise InputError(f"{path}: a plot's name ends in .svg, .png or .pdf")
    import_extra("matplotlib", "plots")
    check_output(path, force=force, inputs=inputs)
    return format


@contextmanager
def figure(
    path: PathLike, size: tuple[float, float] = (6.4, 4), *, force: bool = False, inputs: Iterable[object] = ()
) -> Iterator["Figure"]:
    """A figure of `size` inches to draw on, saved whole at the end of the block. It needs no display."""
    inputs = list(inputs)
    format = check_plot(path, force=force, inputs=inputs)
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(_STYLE):
        drawing = Figure(size, layout="constrained")
        yield drawing
        with open_output(path, force=force, inputs=inputs) as file:
            drawing.savefig(file, format=format, metadata=_UNDATED[format])
