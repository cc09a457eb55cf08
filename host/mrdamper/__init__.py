"""Identify and model magnetorheological dampers.

The names in `__init__.pyi` are the public library; every submodule is private.
They load on first use, so that talking to a board never waits for numba or scipy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
