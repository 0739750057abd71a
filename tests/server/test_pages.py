"""The blocks of the docs that need a running server, run against one."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.serving import Server
from tests.server.support import EXAMPLES
from tests.support import ROOT, program

BLOCK = re.compile(r"^<!-- not run: needs a running server -->\n```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.server
@pytest.mark.parametrize("page", ["server.md", "shared-task.md"])
def test_a_page_runs_against_a_server(page, tmp_path):
    program("grpcurl")
    shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns("node_modules"))
    blocks = BLOCK.findall((ROOT / "docs" / page).read_text(encoding="utf-8"))
    assert len(blocks) >= 3
    with Server(tmp_path / "data", "--http-port", "0", "--qrels", f"dev={EXAMPLES / 'qrels.txt'}") as server:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | {"PATH": path, "EVALKIT_SERVER": server.address}
        for kind, code in blocks:
            runner = [sys.executable] if kind == "python" else [program("bash"), "-e"]
            own = code.replace("127.0.0.1:50051", server.address).replace("http://127.0.0.1:8080", server.url)
            subprocess.run([*runner, "-c", own], cwd=tmp_path, env=env, check=True)
