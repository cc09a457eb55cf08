"""The build step, on a small package whose source CPython also runs as it stands."""

import ast
import importlib
import itertools
import sys

import pytest

from mrdamper.toolchain.inliner import expand
from mrdamper.toolchain.symbols import Sources

KERNELS = """
from mrdamper_core.native import Words, inline, kernel

BITS = 3
LOWEST = -(1 << BITS)

@inline
def doubled(value: int) -> int:
    return value + value

@inline
def halvings(value: int) -> int:
    count = 0
    while value:
        value >>= 1
        count += 1
    return count

@inline
def leaves_early(value: int) -> int:
    if value:
        return 1
    return 0

@kernel
def mixed(words: Words, value: int) -> int:
    count = halvings(value)
    words[0] += halvings(doubled(value - 1) * count + 2 * BITS * 9)
    return value + count - LOWEST

@kernel
def nested(words: Words, value: int) -> int:
    return 1 + halvings(value)

@kernel
def early(words: Words, value: int) -> int:
    return leaves_early(value)
"""


@pytest.fixture
def expanded(tmp_path, monkeypatch):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy" / "__init__.py").write_text("")
    (tmp_path / "toy" / "kernels.py").write_text(KERNELS)
    monkeypatch.syspath_prepend(tmp_path)
    sources = Sources(["toy"])
    yield lambda name: expand(sources.resolve("toy.kernels", ast.Name(name)), sources, [])
    for name in ("toy", "toy.kernels"):
        sys.modules.pop(name, None)


def test_a_pasted_kernel_needs_no_other_name_and_gives_the_same_results(expanded):
    node = expanded("mixed")
    names = {"kernel": lambda function: function, "Words": list}
    exec(ast.unparse(ast.fix_missing_locations(node)), names)
    original = importlib.import_module("toy.kernels").mixed
    for first, value in itertools.product((0, 5), range(40)):
        ours, theirs = [first], [first]
        assert (names["mixed"](ours, value), ours) == (original(theirs, value), theirs)


@pytest.mark.parametrize(
    ("kernel", "message"), [("nested", "give it a statement"), ("early", "only the last line")]
)
def test_what_cannot_be_pasted_is_an_error_with_its_place(expanded, kernel, message):
    with pytest.raises(SyntaxError, match=rf"toy/kernels.py:\d+: .*{message}"):
        expanded(kernel)
