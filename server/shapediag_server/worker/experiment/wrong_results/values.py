"""The first value of a graph that is not what eager mode computes, or not what torch took it to be."""

from __future__ import annotations

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from shapediag_proto.v1.trace_pb2 import SizeValues, WrongResult
from shapediag_server.probe.inspection.custom_operators import kernels_of, return_site
from shapediag_server.worker.experiment.inputs import resized
from shapediag_server.worker.experiment.rounding import Rounding
from shapediag_server.worker.experiment.wrong_results.graphs import (
    Contradiction,
    Interpreted,
    Summary,
    line_of,
    numbers_in,
    operator_name,
    traced_value,
)
from shapediag_server.worker.experiment.wrong_results.source_lines import (
    assumed_constant,
    deciding_test,
    users_frame,
    wrong_variable,
)

Line = WrongResult.Line
_SAMPLED_SIZES = (*range(2, 20), 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 1023, 1025)


class EagerValues(Rounding, TorchFunctionMode):
    """Notes each tensor that an eager call computes, and the lines that do so in their order."""

    def __init__(self) -> None:
        super().__init__()
        self.by_shape: dict[tuple[int, ...], list[Summary]] = defaultdict(list)
        self.lines: dict[tuple[str, int], list[Summary]] = {}
        # For each line: the numbers that its operators were given, and the variables that held one.
        self.numbers: dict[tuple[str, int], set[float]] = defaultdict(set)
        self.variables: dict[tuple[str, int], dict[str, float]] = {}

    def entered(self) -> Any:
        return self

    def __torch_function__(self, func: Any, kinds: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if (frame := users_frame()) is None:
            return result
        line = frame.f_code.co_filename, frame.f_lineno
        self.numbers[line] |= numbers_in((args, kwargs))
        self.variables[line] = {
            name: each for name, each in frame.f_locals.items() if type(each) in (int, float)
        }
        made = args[:1] if getattr(func, "__name__", "") == "__setitem__" else tree_leaves(result)
        for tensor in filter(torch.is_tensor, made):
            with contextlib.suppress(Exception):
                self.by_shape[tuple(tensor.shape)].append(summary := Summary.of(tensor))
                self.lines.setdefault(line, []).append(summary)
        return result


def first_wrong(runs: Sequence[Interpreted], eager: EagerValues, stage: str) -> WrongResult:
    nodes = [
        (node, summary, line) for run in runs for node, summary in run.summaries if (line := line_of(node))
    ]
    traced = {(line.file, line.line) for _, _, line in nodes}
    contradiction = next((run.contradiction for run in runs if run.contradiction), None)
    # An exporter splits an operator into several, so only the last value of a line is sure to have a counterpart.
    for key, group in itertools.groupby(nodes, lambda each: (each[2].file, each[2].line)):
        *others, (node, summary, line) = group
        if contradiction and any(
            each[0] >= contradiction.node
            for each in (*others, (node,))
            if each[0].graph is contradiction.node.graph
        ):
            break
        if key not in eager.lines and (test := deciding_test(*key)):
            return _of_branch(test, stage)
        if key in eager.lines and not any(map(summary.matches, eager.by_shape[summary.shape])):
            skipped = (each for each in itertools.takewhile(key.__ne__, eager.lines) if each not in traced)
            if test := next(filter(None, itertools.starmap(deciding_test, skipped)), None):
                return _of_branch(test, stage)
            if found := _of_numbers(runs, eager, key, stage):
                return found
            shape = eager.lines[key][-1].shape
            how = (
                "other values than"
                if shape == summary.shape
                else f"sizes {list(summary.shape)}, and {list(shape)}"
            )
            return WrongResult(
                stage=stage,
                first=line,
                operator=operator_name(node),
                first_difference=f"{operator_name(node)} gives {how} in eager mode",
            )
    if contradiction:
        return _of_contradiction(contradiction, stage)
    tests = filter(None, (deciding_test(*each) for each in eager.lines if each not in traced))
    return next((_of_branch(test, stage) for test in tests), WrongResult(stage=stage))


def _of_numbers(
    runs: Sequence[Interpreted], eager: EagerValues, key: tuple[str, int], stage: str
) -> WrongResult | None:
    """Where the line's operators are given another number than in eager mode, that went wrong earlier."""
    given = {node: numbers for run in runs for node, numbers in run.numbers.items()}
    here = [
        numbers
        for node, numbers in given.items()
        if (line := line_of(node)) and (line.file, line.line) == key
    ]
    if not eager.numbers[key].difference(*here):
        return None
    # Another line's operator may be given the same number by chance, so only arithmetic on sizes counts there.
    in_graph = set().union(
        *here, *(numbers for node, numbers in given.items() if not torch.is_tensor(traced_value(node)))
    )
    variables = eager.variables[key]
    if found := wrong_variable(*key, variables, in_graph):
        said = f"{found[1]} is {variables[found[1]]} in eager mode, and the graph uses another number"
        return WrongResult(stage=stage, first=found[0], first_difference=said)
    if decorator := assumed_constant(*key):
        return WrongResult(
            stage=stage,
            first=decorator,
            first_difference="the graph keeps the number that this gave while tracing",
        )
    return None


def _of_branch(test: Line, stage: str) -> WrongResult:
    return WrongResult(
        stage=stage, first=test, first_difference="the graph goes the other way here than eager mode"
    )


def _of_contradiction(found: Contradiction, stage: str) -> WrongResult:
    name, target = operator_name(found.node), found.node.target
    result = WrongResult(stage=stage, first=line_of(found.node), operator=name)
    if found.dimension is None:
        result.first_difference = f"{name} gives {found.real}, and torch takes it to be {found.traced}"
        return result
    size = f"a size of {found.real} in dimension {found.dimension}"
    result.first_difference = f"{name} gives {size}, and torch takes it to be {found.traced}"
    kernels = kernels_of(target)
    for fake in return_site(kernels.fake) if kernels else ():
        result.stage, result.dimension = "fake_kernel", found.dimension
        result.fake_kernel.CopyFrom(Line(file=fake.path, line=fake.line, function=fake.function))
        result.real_sizes.extend(_real_sizes(found))
    return result


def _real_sizes(found: Contradiction) -> Iterator[SizeValues]:
    """What the real kernel gives as one dynamic size of its arguments varies."""
    args, kwargs = found.args
    traced = [traced_value(each) if isinstance(each, torch.fx.Node) else None for each in found.node.args]
    symbolic = {
        (position, at): size.node.expr
        for position, tensor in enumerate(traced)
        for at, size in enumerate(getattr(tensor, "shape", ()))
        if isinstance(size, torch.SymInt) and size.node.expr.free_symbols
    }
    promised = getattr(getattr(traced_value(found.node).shape[found.dimension], "node", None), "expr", None)
    related = [
        key for key, size in symbolic.items() if size.free_symbols & getattr(promised, "free_symbols", set())
    ]
    for position, at in (related or list(symbolic))[:1]:
        own = args[position].shape[at]
        for size in sorted({*_SAMPLED_SIZES, own - 1, own, own + 1, 2 * own}):
            changed = list(args)
            for (other, dimension), expression in symbolic.items():
                if expression == symbolic[position, at]:
                    sizes = [
                        size if each == dimension else old for each, old in enumerate(changed[other].shape)
                    ]
                    changed[other] = resized(changed[other].detach().cpu(), sizes, torch.Generator()).to(
                        args[other].device
                    )
            with contextlib.suppress(Exception):
                real = found.node.target(*changed, **kwargs).shape[found.dimension]
                yield SizeValues(values={f"{position} {at}": size, "": real})
