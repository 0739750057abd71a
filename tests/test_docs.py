"""Run the commands and examples of the docs as a reader would, page by page."""

import doctest
import importlib
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evalkit
from tests.support import ROOT, program

PAGES = [ROOT / "README.md", *ROOT.glob("CONTRIBUTING.md"), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(<!-- not run: .*-->\n+)?```(sh|python)\n((?s:.*?))^```", re.MULTILINE)
CHECKED = "<!-- The output that this page quotes is checked against a run. -->"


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
    if CHECKED in (text := page.read_text(encoding="utf-8")):
        quoted = re.findall(r"^```text\n((?s:.*?))^```", text, re.MULTILINE)
        assert quoted
        assert [block for block in quoted if block not in done.stdout] == [], done.stdout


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


def test_the_references_of_the_api_and_the_options_are_current():
    for path, page in runpy.run_path(str(ROOT / "docs/generate_api.py"))["PAGES"].items():
        assert path.read_text(encoding="utf-8") == page(), "run python docs/generate_api.py"


def test_type_checkers_see_every_public_name():
    declared = re.findall(r"import (\w+) as \1$", (ROOT / "evalkit/__init__.py").read_text(), re.MULTILINE)
    assert sorted(declared) == sorted(evalkit.__all__)
