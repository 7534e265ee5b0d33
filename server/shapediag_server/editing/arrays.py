"""NumPy arrays that are built from a size, as tensors."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from shapediag_server.editing.drafts import Draft, Edit, expression, fitted
from shapediag_server.editing.source import argument, method, walk
from shapediag_server.editing.spots import Spot

# NumPy makes these in double precision, unless it is told otherwise.
_FLOAT_FACTORIES = ("ones", "zeros", "eye", "linspace")
_FUNCTIONS = {
    **{
        each: each
        for each in (*_FLOAT_FACTORIES, "arange", "full", "triu", "tril", "stack", "outer", "cumsum")
    },
    **{each: each for each in ("sin", "cos", "exp", "abs", "where", "tile")},
    "concatenate": "cat",
}
_KEYWORDS = {"k": "diagonal", "axis": "dim", "num": "steps"}
_PLAIN_TYPES = {"bool": "bool", "bool_": "bool", "int": "int64", "float": "float64"}
_WRAPPING = ("torch.from_numpy", "torch.tensor", "torch.as_tensor")


def as_tensors(spot: Spot) -> Iterator[Edit]:
    """In the whole function, since an array may be built over several lines."""
    source, draft = spot.source, spot.draft()
    function = source.above(spot.node, cst.FunctionDef)
    if function and any(_function(draft, each) for each in spot.nearby(cst.Call)):
        body = function.body.visit(_Translating(draft))
        assert isinstance(body, cst.BaseSuite)
        yield draft.swap(function.body, body).edit("build it with torch in place of NumPy")


def _function(draft: Draft, call: cst.Call) -> str:
    package, _, name = draft.source.qualified(call).rpartition(".")
    return _FUNCTIONS.get(name, "") if package == "numpy" else ""


class _Translating(cst.CSTTransformer):
    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft, self._source = draft, draft.source

    def leave_Call(self, original_node: cst.Call, updated_node: cst.Call) -> cst.BaseExpression:
        source, args = self._source, updated_node.args
        if name := _function(self._draft, original_node):
            given = [self._argument(each) for each in args]
            if name in _FLOAT_FACTORIES and argument(original_node, "dtype") is None:
                given.append(f"dtype={self._draft.name('torch.float64')}")
            return expression(f"{self._draft.name(f'torch.{name}')}({', '.join(given)})")
        if (
            method(original_node) == "astype"
            and isinstance(updated_node.func, cst.Attribute)
            and len(args) == 1
        ):
            return expression(f"{source.atom(updated_node.func.value)}.to({self._dtype(args[0].value)})")
        if source.qualified(original_node) in _WRAPPING and len(args) == 1:
            made = source.resolved(original_node.args[0].value)
            if any(_function(self._draft, each) for each in walk(made, cst.Call)):
                return fitted(args[0].value, original_node, source.parent(original_node))
        return updated_node

    def _argument(self, given: cst.Arg) -> str:
        if given.keyword is None:
            return f"{given.star}{self._source.code(given.value)}"
        name = given.keyword.value
        value = self._dtype(given.value) if name == "dtype" else self._source.code(given.value)
        return f"{_KEYWORDS.get(name, name)}={value}"

    def _dtype(self, given: cst.BaseExpression) -> str:
        name = self._source.code(given).strip("'\"").rpartition(".")[2]
        return self._draft.name(f"torch.{_PLAIN_TYPES.get(name, name)}")
