"""What every way to export has in common: a site, with its example call and its declared sizes."""

from __future__ import annotations

import contextlib
import copy
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from shapediag_server.worker.arguments import Arguments
from shapediag_server.worker.experiment.exports import declarations
from shapediag_server.worker.experiment.sites import Site
from shapediag_server.worker.experiment.watching import Watcher, calling_frame

TORCH = os.path.dirname(torch.__file__) + os.sep


@dataclass(frozen=True)
class Export:
    site: Site
    example: Arguments

    @property
    def model(self) -> Any:
        return self.site.holder

    def run_example(self) -> tuple[Any, bool]:
        return self.run_isolated(self.example.copied())

    def run_isolated(self, arguments: Arguments, function: Any = None) -> tuple[Any, bool]:
        """The output, by default the eager model's, and whether the model's tensors changed and were put back."""
        function = self.model if function is None else function
        state = self.site.state(arguments).keep_values()
        try:
            with torch.no_grad(), torch.random.fork_rng(devices=[]):
                return function(*arguments.args, **arguments.kwargs), bool(state.changes())
        finally:
            state.restore()


def is_torchs_own(watcher: Watcher) -> bool:
    """Whether torch calls it for an operator of its own, such as cond, and not on the user's behalf."""
    code = sys._getframe(2).f_code
    on_behalf = code.co_name == "compile" and code.co_filename.endswith(os.path.join("modules", "module.py"))
    return watcher.is_busy or (code.co_filename.startswith(TORCH) and not on_behalf)


def add_export(
    watcher: Watcher, model: Any, args: tuple[Any, ...], kwargs: Any, options: Mapping[str, Any]
) -> Export:
    site, frame = watcher.add_site(model, True, options), calling_frame()
    example = Arguments.of(site.signature, args, kwargs or {})
    variables = {**frame.f_globals, **frame.f_locals} if frame else {}
    site.row.declared.extend(declarations.declared(model, example, options.get("dynamic_shapes"), variables))
    site.row.shapes_outline = declarations.outline(model, example)
    watcher.note_call(site, example, site.state(example)).is_example = True
    if watcher.order.eager:
        site.run = model
    with torch.inference_mode(False):
        return Export(site, example.copied())


def add_conversion(watcher: Watcher, source: Export) -> Export:
    """A site for what another runtime makes of an exported program.

    It has the caller and the options of the export, since that is where its sizes are declared.
    """
    example = source.example
    export = add_export(watcher, snapshot(source.model), example.args, example.kwargs, {})
    key = export.site.row.key
    export.site.row.CopyFrom(source.site.row)
    export.site.row.key, export.site.row.exported = key, False
    export.site.is_external, export.site.source = True, source.site
    return export


def snapshot(model: Any) -> Any:
    """A copy if one can be made, since a file keeps its weights whatever the program then does to the model."""
    with contextlib.suppress(Exception), torch.inference_mode(False):
        return copy.deepcopy(model)
    return model


def count_dynamic_sizes(program: Any) -> int:
    inputs = zip(program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True)
    values = [node.meta.get("val") for node, spec in inputs if spec.kind.name == "USER_INPUT"]
    sizes = [size for value in values for size in getattr(value, "shape", [value])]
    return sum(isinstance(each, torch.SymInt) and not each.node.expr.is_number for each in sizes)
