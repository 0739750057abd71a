"""What all commands share: their help, its examples and shell completion."""

import argparse
import shlex
import subprocess

import pytest

from docs.generators.commands import with_subcommands
from evalkit.cli._main import command_names, load_command, parse_arguments, parser_of
from tests.support import program


@pytest.mark.parametrize("name", command_names())
def test_help_shows_examples_that_parse(cli, name):
    shown, examples = cli(name, "--help"), load_command(name).EXAMPLES.strip().splitlines()
    assert shown.status == 0
    assert any(example.startswith(f"evalkit {name}") for example in examples)
    for example in examples:
        assert example in shown.out
        first, command, *arguments = shlex.split(example.partition(" < ")[0])
        assert first == "evalkit"
        parse_arguments(command, arguments)  # Exits on an unknown option or a bad value.


def test_the_overview_lists_each_command_once(cli):
    firsts = [line.split()[0] for line in cli("--help").out.splitlines() if line.strip()]
    assert sorted(word for word in firsts if word in command_names()) == sorted(command_names())


def test_bash_completes_commands_options_choices_and_files(cli, write, tmp_path):
    expected = {
        "sco": "score",
        "trec": "trec-eval",
        "--vers": "--version",
        "score --per": "--per-query",
        "score run.txt qrels.txt --form": "--format",
        "score --format js": "json",
        "score ru": "run.txt",
        "score run.txt qr": "qrels.txt",
        "score --per-query ru": "run.txt",
        "score run.txt qrels.txt --groups ru": "run.txt",
        "score --depth ru": "",
        "compare run.txt run.txt qr": "qrels.txt",
        "admin board cre": "create",
        "admin board create task --qrels qr": "qrels.txt",
    }
    write("run.txt", "")
    write("qrels.txt", "")
    script = [cli("--completion", "bash").out]
    for typed in expected:
        script.append(f"COMP_WORDS=(evalkit {typed}); COMP_CWORD={len(typed.split())}")
        script.append('_shtab_evalkit; echo "${COMPREPLY[*]}"')
    write("complete.sh", "\n".join(script))
    done = subprocess.run([program("bash"), "complete.sh"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert dict(zip(expected, done.stdout.splitlines(), strict=True)) == expected


@pytest.mark.parametrize("name", command_names())
def test_help_starts_with_a_few_usual_options(name):
    for parser in with_subcommands(parser_of(name)):
        usual = [action for action in parser._optionals._group_actions if action.help != argparse.SUPPRESS]
        assert len(usual) <= 10, f"{parser.prog}: give the rare options a group of their own"


@pytest.mark.slow
def test_every_command_is_timed_on_an_awkward_input():
    from benchmarks.gap_calls import CALLS
    from benchmarks.gap_commands import COMMANDS

    timed = {row.name.removeprefix("evalkit ").split()[0] for row in [*COMMANDS, *CALLS] if is_command(row)}
    assert timed == set(command_names())


def is_command(row):
    return hasattr(row, "arguments") or row.name.startswith("evalkit ")
