"""Makes a kept call in eager mode, and gives its inputs, its operations and the settings that it ran with."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from shapediag_proto.v1 import experiment_pb2
from shapediag_proto.v1 import reproducing_pb2 as pb
from shapediag_server.probe.inspection.modes import Modes
from shapediag_server.worker.arguments import Arguments, mapped
from shapediag_server.worker.eager_mode import eager_mode
from shapediag_server.worker.experiment import ranks
from shapediag_server.worker.experiment.inputs import varied
from shapediag_server.worker.experiment.reproducing import spelling
from shapediag_server.worker.experiment.reproducing.fillings import filling, is_dense
from shapediag_server.worker.experiment.reproducing.operations import Node, Operations, TooLong
from shapediag_server.worker.experiment.sites import Kept, Site

_MARKS = {
    "_dynamo_dynamic_indices": "torch._dynamo.mark_dynamic({0}, {1})",
    "_dynamo_weak_dynamic_indices": "torch._dynamo.maybe_mark_dynamic({0}, {1})",
    "_dynamo_unbacked_indices": "torch._dynamo.decorators.mark_unbacked({0}, {1})",
    "_dynamo_strict_unbacked_indices": "torch._dynamo.decorators.mark_unbacked({0}, {1}, strict=True)",
    "_dynamo_static_indices": "torch._dynamo.mark_static({0}, {1})",
}
_OPTIONS = {"backend", "dynamic", "fullgraph", "mode", "options", "strict", "dynamo", "opset_version"}
_OPTIONS |= {"prefer_deferred_runtime_asserts_over_guards", "optimize"}


def flatten(history: Sequence[Kept], request: experiment_pb2.Flattening) -> pb.FlatCall:
    by_position = {each.row.position: each for each in history}
    kept = by_position[request.calls[request.made].call]
    site, calls = kept.site, [_leaves(by_position[each.call], each) for each in request.calls]
    by_dynamo = not site.row.is_export or bool(site.options.get("strict"))
    operations = Operations(len(calls), site.row.is_export, by_dynamo)
    flat, settings = operations.flat, [*spelling.settings_code(), *_modes_code(kept.modes)]
    kept.state.restore()
    ranks.stop_synchronizing(module for module, _ in kept.training)
    try:
        with eager_mode(), kept.entered():
            arguments = kept.arguments.copied(calls[request.made])
            args, kwargs = _Inputs(operations, site, calls).added(arguments)
            operations.run(site.target, args, kwargs)
    except TooLong:
        pass
    except Exception as error:
        flat.error = type(error).__name__
    finally:
        kept.state.restore()
    flat.settings.extend(settings)
    for name in _OPTIONS & site.options.keys():
        with contextlib.suppress(spelling.Unspellable):
            flat.options[name] = spelling.value_code(site.options[name])
    return flat


def _leaves(kept: Kept, variant: experiment_pb2.Variant) -> dict[str, Any]:
    leaves = kept.arguments.leaves()
    return leaves | (varied(leaves, variant) if variant.resized or variant.data else {})


class _Inputs:
    def __init__(self, operations: Operations, site: Site, calls: Sequence[Mapping[str, Any]]) -> None:
        self._operations, self._calls = operations, calls
        self._declared = {(each.leaf, each.dimension): each for each in site.row.declared}
        self._is_export, self._all_dynamic = site.row.is_export, site.options.get("dynamic") is True

    def added(self, arguments: Arguments) -> tuple[list[Any], dict[str, Any]]:
        """The arguments, with numbers that are followed in place of those that vary."""
        named = {name: mapped(each, name, self._add) for name, each in arguments.named.items()}
        return [named.pop(name) for name in arguments.names], named

    def _add(self, name: str, value: Any) -> Any:
        every, node = [each.get(name, value) for each in self._calls], Node(role=Node.INPUT, leaf=name)
        operations = self._operations
        if is_dense(value) and not operations.knows(value):
            every = [each if is_dense(each) and each.ndim == value.ndim else value for each in every]
            node.fillings.extend(map(filling, every))
            sizes = [
                self._size(node, [each.shape[at] for each in every], value.shape[at], _mark(value, at))
                for at in range(value.ndim)
            ]
            operations.add_tensor(node, value, operations.sizes.tensor(value, sizes))
        elif type(value) is int and all(type(each) is int for each in every):
            symbolic = self._size(node, every, value, "")
            if node.sizes[0].expression:
                node.fillings.append("{0}")
                return operations.add_number(node, value, symbolic)
        elif type(value) is float and (len(set(every)) > 1 or self._all_dynamic):
            node.fillings.extend(map(spelling.value_code, every))
            return operations.add_number(node, value, None)
        return value

    def _size(self, node: pb.FlatNode, values: list[int], now: int, mark: str) -> Any:
        """Add a size to the node, and return it as fake tensors are to have it."""
        declared = self._declared.get((node.leaf, len(node.sizes)))
        is_dynamic = bool(declared) if self._is_export else self._all_dynamic or bool(mark)
        if not is_dynamic and len(set(values)) == 1:
            node.sizes.add(values=values)
            return now
        symbolic = self._operations.sizes.symbol((declared.name if declared else "", *values), values, now)
        expression = str(symbolic) if now > 1 else f"{node.leaf} {len(node.sizes)}"
        node.sizes.add(expression=expression, values=values, mark=mark)
        return symbolic


def _mark(tensor: Any, dimension: int) -> str:
    held = vars(tensor)
    found = next((code for name, code in _MARKS.items() if dimension in held.get(name, ())), "")
    for each in held.get("_dynamo_dynamic_range", ()):
        if each.dim == dimension and (each.min, each.max) != (None, None):
            found = f"{found[:-1]}, min={each.min}, max={each.max})"
    return found


def _modes_code(modes: Modes) -> Iterator[str]:
    if not modes.gradients:
        yield "torch.set_grad_enabled(False)"
    for device, dtype in modes.autocasts:
        yield f"torch.set_autocast_enabled({device!r}, True)"
        yield f"torch.set_autocast_dtype({device!r}, {dtype})"
