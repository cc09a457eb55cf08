"""Each command's --help lists every flag, says what it does, and shows none of Python's types."""

import re

import pytest

from tests.manual.test_pages import COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_a_switch_is_shown_alone_and_any_other_flag_with_its_value(name, cli):
    ran = cli(*name.split(), "--help")
    assert ran.code == 0
    assert not re.search(r"<\w|\{\w|\b(BOOLEAN|FLOAT|INTEGER)\b", ran.out)
    values = dict(re.findall(r"^  (--[\w-]+)(?: / --[\w-]+)?( \S+)?", ran.out, re.MULTILINE))
    for flag in (it for it in COMMANDS[name].params if it.param_type_name == "option"):
        assert flag.help, flag.name
        assert bool(values[flag.opts[0]]) != flag.is_flag, flag.name
        assert values[flag.opts[0]].strip() not in ("str", "int", "float", "path"), flag.name
