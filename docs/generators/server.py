"""The server's calls from the comments in the protocol, and its rules from the docstrings of their modules."""

import re
from pathlib import Path

from docs.generators._docstrings import rules
from docs.generators._markdown import table
from evalkit.remote import listings
from evalkit_server import failures, logs, metrics, neighbours, run_checks, shares, standard
from evalkit_server.web import guard

PROTOS = Path(__file__).parents[2] / "protos" / "evalkit" / "v1"
RULES = {
    "Failures": failures,
    "Limits and shares": shares,
    "Browsers": guard,
    "Health": standard,
    "Metrics": metrics,
    "The log": logs,
    "Rules for a submission": run_checks,
    "Boards that share judgments": neighbours,
    "JSON of the commands": listings,
}


def services():
    for file in sorted(PROTOS.glob("*.proto")):
        for name, body in re.findall(r"(?ms)^service (\w+) \{$(.*?)^\}", file.read_text(encoding="utf-8")):
            calls = re.findall(r"((?:^  //.*\n)*)  rpc (\w+)", body, re.MULTILINE)
            rows = [[f"`{call}`", " ".join(comment.replace("//", " ").split())] for comment, call in calls]
            yield f"### {name}\n\n{table(['Call', 'What it does'], rows)}"


def generated():
    sections = (f"## {title}\n\n{rules(module)}" for title, module in RULES.items())
    return "\n\n".join(["## Calls", *services(), *sections])
