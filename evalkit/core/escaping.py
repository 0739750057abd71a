"""A user's text stays text in a terminal, a spreadsheet, Markdown, LaTeX and HTML."""

import io
import re

_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # Right after a row's end, these would be read as its arguments.
    | {character: "{" + character + "}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "†": r"\dag{}",
        "‡": r"\ddag{}",
    }
)
# pdfLaTeX stops at these signs, which are usual in the name of a system, as in "QL (μ=1000)".
_MATH_NAMES = (
    "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho σsigma τtau "  # noqa: RUF001
    "υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega "  # noqa: RUF001
    "≤leq ≥geq ≠neq ≈approx ∞infty"
)
_MATH = {each[0]: "\\" + each[1:] for each in _MATH_NAMES.split()} | {"\N{MINUS SIGN}": "-"}
_MATH |= {chr(ord("₀") + digit): f"_{digit}" for digit in range(10)}
# The letters of a Greek word stay text.
_MATH_SIGN = rf"(?![\u0370-\u03ff]{{2}}|(?<=[\u0370-\u03ff])[\u0370-\u03ff])[{''.join(_MATH)}]"
# A negative number is no formula. Apostrophes count, since reading takes one off again.
_FORMULA = r"(?!-[0-9]+(?:\.[0-9]+)?\Z)(?: *[=+\-@\t\r\n]|'+[=+\-@])"
_UNUSUAL = re.compile(r"""^[=+\-@ ']|[",\t\r\n]""")


def printable(text: str) -> str:
    """Spell out control characters, which would otherwise steer a terminal or break a row."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def escape(text: str, format: str) -> str:
    """`text` as it must be written to read the same in a `table`, `markdown`, `latex` or `html` document."""
    return marked_up(printable(text), format)


def marked_up(text: str, format: str) -> str:
    if format == "markdown":
        # An underscore within a word is plain text.
        return re.sub(r"[\\`*\[\]<>|&~$_](?!(?<=[^\W_]_)[^\W_])", r"\\\g<0>", text)
    if format == "latex":
        text = re.sub("-(?=-)", "-{}", text.translate(_LATEX_ESCAPES))
        return re.sub(_MATH_SIGN, lambda sign: rf"\ensuremath{{{{}}{_MATH[sign[0]]}}}", text)
    if format == "html":
        import html

        return html.escape(text)
    return text


def csv_cell(text: str, delimiter: str) -> str:
    """In quotes if it needs them."""
    import csv

    csv.writer(line := io.StringIO(), delimiter=delimiter).writerow([text, ""])
    return line.getvalue().removesuffix(delimiter + "\r\n")


def spreadsheet_cell(text: str, delimiter: str) -> str:
    """A spreadsheet runs a cell that starts like a formula; a leading apostrophe keeps it text."""
    return csv_cell(f"'{text}" if re.match(_FORMULA, text) else text, delimiter) if _UNUSUAL.search(text) else text


def are_plain_cells(joined: str, delimiter: str) -> bool:
    """Whether `spreadsheet_cell` would change none of the cells that NULs set apart in `joined`."""
    whole = "\0" + joined
    starts_oddly = any(sign in whole and "\0" + sign in whole for sign in "=+-@\t '")
    return not starts_oddly and not any(mark in whole for mark in delimiter + '"\n\r')
