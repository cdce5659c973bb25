"""The examples in the docs run, and nothing public goes undocumented."""

import doctest
import inspect
import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import evenfold
from evenfold.cli import make_parser

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_page(page, cli, **names):
    """Run a page's Python and its evenfold commands, in order, in a folder that has the examples."""
    shutil.copytree(ROOT / "examples", "examples")
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        for command in re.findall(
            r"^(?:evenfold|python dev.py) ((?:suggest|split|check|adopt|lock|score) .*)", code, re.M
        ):
            cli(*shlex.split(command, comments=True))


@each_page
def test_examples_run(page, cli):
    if page.name != "spark.md":  # It runs among the Spark tests.
        run_page(page, cli)


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize(
    "module",
    ["adopting", "api", "files", "lock.show", "result", "checking", "report.result", "model_selection.holdouts"],
)
def test_docstrings_run(module):
    failed, attempted = doctest.testmod(import_module(f"evenfold.{module}"))
    assert attempted and not failed


def test_every_command_flag_option_and_name_is_documented():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    commands = make_parser()._subparsers._group_actions[0].choices
    flags = {
        action.option_strings[0]
        for command in commands.values()
        for action in command._actions
        if action.option_strings
    }
    options = set(inspect.signature(evenfold.split).parameters) - {"data"}
    assert {f"--{name.replace('_', '-')}" for name in options - {"parts"}} <= flags
    wanted = [*(f"evenfold {name}" for name in commands), *(f"`{name}`" for name in options)]
    wanted += [flag for flag in flags - {"-h"} if flag[2:].replace("-", "_") not in options]
    wanted += [*evenfold.model_selection.__all__, *(name for name in evenfold.__all__ if name != "__version__")]
    assert [each for each in wanted if each not in text] == []
