"""The examples in the docs run, and nothing public goes undocumented."""

import doctest
import inspect
import re
import shlex
import shutil
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import FunctionType

import pytest

import evenfold
from evenfold.cli import make_parser

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
MODULES_WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    for path in ROOT.glob("src/**/*.py")
    if re.search(r"^ *>>> ", path.read_text("utf-8"), re.M)
)
PUBLIC = {
    name: getattr(module, name)
    for module in (evenfold, evenfold.model_selection)
    for name in module.__all__
    if name != "__version__"
}
DOCUMENTED_MEMBERS = (FunctionType, property, cached_property)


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


@pytest.mark.parametrize("page", sorted(ROOT.glob("README*.md")), ids=lambda page: page.name)
def test_the_readme_shows_real_output(page, cli):
    """Each command prints the lines that stand under it, apart from any that `...` leaves out."""
    shutil.copytree(ROOT / "examples", "examples")
    sessions = "".join(re.findall(r"^```console\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
    steps = [step.partition("\n") for step in sessions.split("$ evenfold ")[1:]]
    assert steps
    for command, _, shown in steps:
        printed = cli(*shlex.split(command)).stdout
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE), (
            printed
        )


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_docstrings_run(name):
    failed, attempted = doctest.testmod(import_module(name))
    assert attempted and not failed


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_name_has_its_arguments_and_an_example(name):
    thing = PUBLIC[name]
    assert ">>> " in (thing.__doc__ or "")
    if inspect.isclass(thing):
        members = [member for each, member in vars(thing).items() if not each.startswith("_")]
        assert [each for each in members if isinstance(each, DOCUMENTED_MEMBERS) and not each.__doc__] == []
        if name in evenfold.__all__:  # Users are given these results and errors, and do not make them.
            return
    arguments = set(inspect.signature(thing).parameters)
    for other in re.findall(r"are those of `(?:evenfold\.)?(\w+)`", thing.__doc__):
        arguments -= set(inspect.signature(PUBLIC[other]).parameters)
    assert arguments <= set(re.findall(r"^ +\**(\w+): ", thing.__doc__, re.M))


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: evenfold\.(\w+)", (ROOT / "docs" / "reference.md").read_text("utf-8"), re.M)
    assert {*listed, "__version__"} == {*evenfold.__all__, "model_selection"}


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
    wanted += PUBLIC
    assert [each for each in wanted if each not in text] == []
