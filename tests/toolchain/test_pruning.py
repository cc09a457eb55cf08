from mrdamper.toolchain.pruning import prune

SOURCES = {
    "pack/__init__.py": '"""A package."""',
    "pack/numbers.py": "FIRST = 1\nSECOND = FIRST + 1",
    "pack/tools.py": (
        "from pack.numbers import SECOND\n"
        "SCALE = 3\nNAME = 'by attribute'\n"
        "def pasted(x): return x + SECOND\n"
        "def called(x): return x * SCALE\n"
        "class Kept: pass"
    ),
    "main.py": "from pack import tools\nfrom pack.tools import called, pasted\ncalled(tools.NAME)",
}


def test_only_what_something_uses_is_left():
    pruned = {path: text.split() for path, text in prune(SOURCES).items()}
    expected = {
        "pack/__init__.py": "",
        "pack/tools.py": (
            "SCALE = 3 NAME = 'by attribute' def called(x): return x * SCALE class Kept: pass"
        ),
        "main.py": "from pack import tools from pack.tools import called called(tools.NAME)",
    }
    assert pruned == {path: text.split() for path, text in expected.items()}
