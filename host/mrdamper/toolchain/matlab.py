"""A step as MATLAB functions.

MATLAB passes by value, so a helper that writes to the state returns it as its last result.
"""

import math

from mrdamper.toolchain.translate import SAME_CALLS, SAME_NAME, Translator, indented

_WORDS = """case catch classdef do elseif end endfor endfunction endif endswitch endwhile function
    otherwise parfor persistent spmd switch until unwind_protect abs min max power with_sign_of
    result all error gradient isempty isfinite isscalar isvector nargin numel size struct zeros
    double ones"""


class MatlabTranslator(Translator):
    RESERVED = frozenset([*_WORDS.split(), *SAME_NAME])
    CALLS = SAME_CALLS | {abs: "abs", min: "min", max: "max"}
    CALLS |= {math.pow: "power", math.copysign: "with_sign_of"}
    MEMBER = "."
    NOT = "~"
    IF = "if {}"
    ELSE_IF = "elseif {}"
    ELSE = "else"
    LOOP = "for {counter} = 1:{count}"
    END = "end"

    def definition(self, body: list[str]) -> list[str]:
        function = self.function
        call = f"{self.name(function.name)}({', '.join(map(self.name, function.arguments))})"
        result = "result" if function.returns_value else None
        head = self.assignment(result, call, self.written_state(function))
        return [
            f"function {head.removesuffix(';')}",
            *([f"% {function.summary}"] if function.summary else []),
            *indented(self.constants()),
            *(body[:-1] if body[-1].strip() == "return;" else body),
            "end",
        ]

    def assignment(self, target: str | None, value: str, written_state: str | None) -> str:
        if not (target or written_state):
            return f"{value};"
        if not (target and written_state):
            return f"{target or written_state} = {value};"
        # [s.level, s] = f(s) would lose one of the two.
        if target.startswith(f"{written_state}."):
            return f"[result, {written_state}] = {value}; {target} = result;"
        return f"[{target}, {written_state}] = {value};"

    def leaving(self, value: str | None, written_state: str | None) -> list[str]:
        return [*([self.assignment("result", value, written_state)] if value else []), "return;"]
