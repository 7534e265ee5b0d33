"""Makes each call in the user's and the libraries' functions go through a hook, for as long as it is entered.

No mode of torch's sees `len(x)`, `range(n)` or `torch._check(...)`, and these are often the cause.
"""

from __future__ import annotations

import ast
import builtins
import functools
import linecache
import types
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from shapediag_server.probe.inspection.owners import is_numpys, is_users

_HOOK = "__shapediag_call__"


class CallHooks:
    def __init__(self, replace: Callable[[Any], Any]) -> None:
        """`replace` gets what is about to be called, and gives what to call instead."""
        self._replace = replace
        self._originals: dict[types.FunctionType, types.CodeType] = {}

    def __enter__(self) -> CallHooks:
        setattr(builtins, _HOOK, self._hook)
        return self

    def __exit__(self, *exception: object) -> None:
        for function, code in self._originals.items():
            function.__code__ = code
        # Functions that were defined meanwhile keep their calls of it.
        setattr(builtins, _HOOK, lambda callee: callee)

    def _hook(self, callee: Any) -> Any:
        self.add(callee)
        return self._replace(callee)

    def add(self, callee: Any) -> None:
        """Hook the calls in the function that `callee` runs."""
        if isinstance(callee, types.FunctionType):
            if callee not in self._originals:
                self._originals[callee] = code = callee.__code__
                callee.__code__ = _hooked(code)
                self.add(vars(callee).get("__wrapped__"))
        elif isinstance(callee, types.MethodType):
            self.add(callee.__func__)
        elif isinstance(callee, functools.partial):
            self.add(callee.func)
        elif callable(callee):
            runs = callee.__init__ if isinstance(callee, type) else type(callee).__call__  # type: ignore[misc]
            if isinstance(runs, types.FunctionType):
                self.add(runs)


def _hooked(code: types.CodeType) -> types.CodeType:
    """The code itself if it is torch's, has no source, or shares its line with a namesake."""
    if not is_users(code.co_filename) or is_numpys(code.co_filename):
        return code
    found = _codes_in(code.co_filename)[code.co_name, code.co_firstlineno]
    return found[0] if len(found) == 1 and found[0].co_freevars == code.co_freevars else code


@functools.cache
def _codes_in(path: str) -> dict[tuple[str, int], list[types.CodeType]]:
    found = defaultdict(list)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse("".join(linecache.getlines(path)))
        for call in [node for node in ast.walk(tree) if isinstance(node, ast.Call)]:
            hook = ast.copy_location(ast.Name(_HOOK, ast.Load()), call.func)
            call.func = ast.copy_location(ast.Call(hook, [call.func], []), call.func)
        for code in _nested(compile(tree, path, "exec", dont_inherit=True)):
            found[code.co_name, code.co_firstlineno].append(code)
    return found


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield each
            yield from _nested(each)
