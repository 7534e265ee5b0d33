"""Arithmetic on sizes that torch exports and cannot save, in terms that it can."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import torch


def savable(program: Any) -> Any:
    """The program, changed in place: torch.export.save has no math.ceil, round or abs."""
    for module in program.graph_module.modules():
        if not isinstance(module, torch.fx.GraphModule):
            continue
        for node in list(module.graph.nodes):
            with module.graph.inserting_before(node):
                if (new := in_other_terms(node)) is not None:
                    node.target, node.args = new.target, new.args
                    module.graph.erase_node(new)
        module.recompile()
    return program


def in_other_terms(node: Any) -> Any:
    def call(function: Any, *args: Any) -> Any:
        made = node.graph.call_function(function, args)
        made.meta = node.meta | {"val": function(*torch.fx.map_arg(args, lambda each: each.meta["val"]))}
        return made

    def floor(x: Any) -> Any:
        return call(math.trunc, call(operator.floordiv, x, 1.0))

    def ceil(x: Any) -> Any:
        return call(operator.neg, floor(call(operator.neg, x)))

    def nearest(x: Any) -> Any:
        # The two differ only at a half, which goes to the even one.
        up, down = floor(call(operator.add, x, 0.5)), ceil(call(operator.sub, x, 0.5))
        return call(
            operator.sub, up, call(operator.mul, call(operator.sub, up, down), call(operator.mod, up, 2))
        )

    forms: dict[Any, Any] = {
        math.floor: floor,
        math.ceil: ceil,
        round: nearest,
        operator.abs: lambda x: call(torch.sym_max, x, call(operator.neg, x)),
        torch.sym_sum: lambda terms: functools.reduce(functools.partial(call, operator.add), terms, 0),
    }
    is_unary = node.args[1:] in ((), (None,))
    return forms[node.target](node.args[0]) if node.target in forms and is_unary else None
