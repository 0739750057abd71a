"""Options that several commands share, each declared once as a key of a `TypedDict`:

    class DepthOptions(TypedDict, total=False):
        depth: Annotated[int | None, Option("use only the first N documents", "N", least=1)]

Editors and type checkers read the type, through `**options: Unpack[DepthOptions]`. The flag, the key of a board file,
the check of a value and the reference in the docs come from `declared`. None always stands for the default.
"""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import cache
from numbers import Real
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, get_args, get_origin

from evalkit.core.context import holding
from evalkit.core.errors import InputError, require_choice, require_count

# Any other keyword is its flag, with hyphens for underscores.
_FLAGS = {
    "columns": "--column",
    "fields": "--field",
    "headers": "--header",
    "measures": "--measure",
    "metrics": "--metric",
    "n_resamples": "--resamples",
    "ratings": "--rating",
}
# Set by the command line, and by a server for the calls that come from one.
HINTS_ARE_FLAGS = ContextVar("hints_are_flags", default=False)


class Option(NamedTuple):
    """What a type leaves unsaid. `declared` fills in `kinds`, and the `choices` of a `Literal`."""

    help: str
    metavar: str | None = None
    default: Any = None
    choices: tuple[str, ...] = ()
    least: int = 0
    # A switch that a convention may turn on needs a flag that turns it off.
    has_opposite: bool = False
    kinds: tuple[type, ...] = ()


ConfidenceLevel: TypeAlias = Annotated[
    float | None, Option("the confidence level of intervals; tests use 1 minus this level", "LEVEL", 0.95)
]
Seed: TypeAlias = Annotated[int | None, Option("the seed of every random choice", "N", 0)]


@cache
def declared(declaration: Any) -> dict[str, Option]:
    """The options of a `TypedDict`, by keyword."""
    options = {}
    for name, annotation in declaration.__annotations__.items():
        union, option = get_args(annotation)
        members = [member for member in get_args(union) if member is not NoneType]
        words = tuple(word for member in members if get_origin(member) is Literal for word in get_args(member))
        kinds = (str,) if words else tuple(get_origin(member) or member for member in members)
        options[name] = option._replace(kinds=kinds, choices=option.choices or words)
    return options


def defaults(declaration: Any) -> dict[str, Any]:
    return {name: option.default for name, option in declared(declaration).items()}


def among(declaration: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the options that belong to the declaration and are set."""
    return {name: options[name] for name in declared(declaration) if options.get(name) is not None}


def checked(declaration: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set. An unknown keyword is refused, as is a wrong choice, switch or number."""
    if not options:
        return {}
    known = declared(declaration)
    if unknown := options.keys() - known.keys():
        raise TypeError(f"unknown option {min(unknown)!r}; the options are {', '.join(known)}")
    given = among(declaration, options)
    for name, value in given.items():
        option = known[name]
        if option.choices:
            require_choice(f"value for {hint(name)}:", value, option.choices)
        elif option.kinds == (bool,) and value not in (True, False):
            raise InputError(f"{name} is True or False")
        elif option.kinds == (float,) and not isinstance(value, Real):
            raise InputError(f"{hint(name)} is a number")
        elif option.kinds == (int,):
            require_count(hint(name), "" if isinstance(value, bool) else value, option.least)
            given[name] = int(value)
    return given


def refuse_unused(options: Mapping[str, Any], names: Iterable[str], reason: str) -> None:
    """An option is obeyed or refused. `reason` follows the name of the first of these that is set."""
    for name in names:
        if options.get(name) is not None:
            raise InputError(f"{hint(name)} {reason}")


def flag(keyword: str) -> str:
    return _FLAGS.get(keyword) or "--" + keyword.rstrip("_").replace("_", "-")


def hint(keyword: str, value: object = None) -> str:
    """An option in a message, as its reader would type it. Call it when the message is made, not on import.

    >>> hint("rank_by", "distance"), hint("force", True), hint("run_columns")
    ('rank_by="distance"', 'force=True', 'run_columns=')
    >>> with hints_as_flags():
    ...     hint("rank_by", "distance"), hint("force", True), hint("run_columns")
    ('--rank-by distance', '--force', '--run-columns')
    """
    if not HINTS_ARE_FLAGS.get():
        return f"{keyword}=" + ("" if value is None else f'"{value}"' if isinstance(value, str) else str(value))
    if value is None or value is True:
        return flag(keyword)
    from shlex import quote

    return f"{flag(keyword)} {quote(str(value))}"


def hints_as_flags() -> AbstractContextManager[None]:
    return holding(HINTS_ARE_FLAGS, True)
