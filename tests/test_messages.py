"""Messages hold their options as data, and each warning has a code from the one table."""

import ast
import pickle
import re

import pytest

from docs.list_warnings import PAGE, page_text
from mrdamper import InputError
from mrdamper.messages import Message, Option, option
from mrdamper.warning import CodedWarning
from mrdamper.warning_codes import CAUSES
from tests.needs import ROOT

CODES = [code for causes in CAUSES.values() for code in causes]
SOURCES = {path: ast.parse(path.read_text("utf-8")) for path in (ROOT / "host").rglob("*.py")}


def test_an_option_prints_as_a_flag_and_can_be_spelt_otherwise():
    message = Message(f"a --b.csv: give {option('drive_level')} or {option('force', 'F 1:kN')}.")
    assert message == 'a --b.csv: give --drive-level or --force "F 1:kN".'
    assert message.spelt(lambda it: it.name.upper()) == "a --b.csv: give DRIVE_LEVEL or FORCE."


@pytest.mark.parametrize("copy", [lambda it: it, lambda it: pickle.loads(pickle.dumps(it))])
def test_options_survive_quoting_and_another_process(copy):
    error = copy(InputError("run.csv: ", InputError(f"give {option('rate', 500)}")))
    warning = copy(CodedWarning("gaps", error, withdraws_trust=True).about("day 1"))
    assert (str(error), warning) == ("run.csv: give --rate 500", "day 1: run.csv: give --rate 500")
    assert error.message.options == warning.options == (Option("rate", "500"),)
    assert (warning.code, warning.withdraws_trust) == ("gaps", True)


def test_the_library_spells_out_no_flag_but_in_a_whole_command():
    spelt = [
        f"{path.name}:{node.lineno}"
        for path, tree in SOURCES.items()
        for node in ast.walk(tree)
        if "cli" not in path.parts
        and isinstance(node, ast.Constant)
        and re.search(r"^[^`]*?(?<![\w-])--[a-z]", str(node.value))
        and "mrdamper calibrate" not in node.value
    ]
    assert spelt == []


def test_every_code_in_the_source_is_in_the_table_once():
    written = {
        node.args[0].value
        for tree in SOURCES.values()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", "") == "CodedWarning"
        and isinstance(node.args[0], ast.Constant)
    }
    assert written - set(CODES) == set()
    assert len(CODES) == len(set(CODES))


def test_the_manual_lists_the_table():
    assert PAGE.read_text("utf-8") == page_text(), "run python docs/list_warnings.py"
