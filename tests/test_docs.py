"""Run the commands and examples of the docs as a reader would, page by page."""

import doctest
import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evalkit
from docs import generators
from tests.support import ROOT, program

PAGES = [ROOT / "README.md", *ROOT.glob("CONTRIBUTING.md"), *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^(<!-- not run: .*-->\n+)?```(sh|python)\n((?s:.*?))^```", re.MULTILINE)
# What a page shows as `text` is what its commands print, but for the lines left out at a line of three dots.
QUOTED = re.compile(r"^(<!-- not run: .*-->\n+)?```text\n((?s:.*?))^```", re.MULTILINE)


def blocks(page):
    return [(kind, code) for skip, kind, code in BLOCK.findall(page.read_text(encoding="utf-8")) if not skip]


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
@pytest.mark.usefixtures("ir_datasets_home")
def test_a_page_runs(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("node_modules"))
    shell = f"subprocess.run([{program('bash')!r}, '-eo', 'pipefail', '-c', {{!r}}], check=True)"
    steps = [code if kind == "python" else shell.format(code) for kind, code in blocks(page)]
    (tmp_path / "page.py").write_text("\n".join(["import subprocess", *steps]), encoding="utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    quoted = [block for skip, block in QUOTED.findall(page.read_text(encoding="utf-8")) if not skip]
    parts = [part for block in quoted for part in re.split(r"^\.\.\.\n", block, flags=re.MULTILINE)]
    assert [part for part in parts if part not in done.stdout and part not in done.stderr] == [], done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    broken = []
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "module",
    [
        ".".join(file.relative_to(ROOT).with_suffix("").parts)
        for file in sorted(ROOT.glob("evalkit/**/*.py"))
        if ">>> " in file.read_text(encoding="utf-8")
    ],
)
def test_docstring_examples(module):
    assert doctest.testmod(importlib.import_module(module)).failed == 0


@pytest.mark.parametrize("page", generators.pages(), ids=lambda page: page.name)
def test_a_generated_page_is_current(page):
    assert page.read_text(encoding="utf-8") == generators.current(page), "run python -m docs.generators"


def test_type_checkers_see_every_public_name():
    declared = re.findall(r"import (\w+) as \1$", (ROOT / "evalkit/__init__.py").read_text(), re.MULTILINE)
    assert sorted(declared) == sorted(evalkit.__all__)
