"""Stands in for torch.onnx.export, so that calls go to the ONNX model."""

from __future__ import annotations

import functools
import inspect
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

import torch

from shapediag_server.worker.experiment.exports import declarations
from shapediag_server.worker.experiment.exports.export_sites import (
    add_conversion,
    add_export,
    count_dynamic_sizes,
    is_torchs_own,
    snapshot,
)
from shapediag_server.worker.experiment.exports.exported_programs import ExportedPrograms
from shapediag_server.worker.experiment.exports.onnx_layout import Layout
from shapediag_server.worker.experiment.exports.onnx_placeholders import OnnxPlaceholders
from shapediag_server.worker.experiment.exports.onnx_runner import OnnxRunner
from shapediag_server.worker.experiment.exports.saved_files import private_copy, private_path
from shapediag_server.worker.experiment.results import headline
from shapediag_server.worker.experiment.sites import NotComparable
from shapediag_server.worker.experiment.watching import Watcher
from shapediag_server.worker.imports import after_import


class OnnxExports:
    def __init__(self, watcher: Watcher, programs: ExportedPrograms) -> None:
        self._watcher, self._programs = watcher, programs
        self._placeholders = OnnxPlaceholders(watcher)

    def intercept(self) -> None:
        def now() -> None:
            module: Any = sys.modules["torch.onnx"]
            module.export = self._exporting(module.export)

        after_import("torch.onnx", now)

    def _exporting(self, real: Callable[..., Any]) -> Callable[..., Any]:
        watcher = self._watcher

        @functools.wraps(real)
        def export(*args: Any, **kwargs: Any) -> Any:
            try:
                given = inspect.signature(real).bind(*args, **kwargs).arguments
            except TypeError:
                given = {}
            if not given or is_torchs_own(watcher) or (layout := self._add_site(given)) is None:
                return real(*args, **kwargs)
            watcher.note_making(layout.export.site, export, **given)
            if watcher.order.eager:
                return self._placeholders.export(layout, given.get("f"), given.get("output_names") or ())
            with watcher.exporting():
                program = real(*args, **kwargs)
                try:
                    _watch(layout, program, given.get("f"))
                except Exception as error:
                    # The export worked, so the program must go on.
                    layout.export.site.run = functools.partial(_refuse, headline(error))
            layout.export.site.row.exported = True
            return program

        return export

    def _add_site(self, given: Mapping[str, Any]) -> Layout | None:
        """None if there is no eager model to compare with."""
        model, names = given["model"], list(given.get("input_names") or ())
        if source := self._programs.export_of(model):
            return Layout(add_conversion(self._watcher, source), names, is_legacy=False, sorts_keywords=False)
        if not isinstance(model, torch.nn.Module):
            return None
        is_legacy, model = given.get("dynamo", True) is not True, snapshot(model)
        # The legacy exporter sets the mode while it traces.
        mode = getattr(given.get("training"), "name", "EVAL")
        if is_legacy and mode != "PRESERVE" and model.training != (mode == "TRAINING"):
            if model is given["model"]:
                return None
            model.train(mode == "TRAINING")
        args, kwargs = given.get("args", ()), given.get("kwargs")
        args = tuple(args) if isinstance(args, tuple) or (type(args) is list and not is_legacy) else (args,)
        if not kwargs and args and isinstance(args[-1], dict):
            args, kwargs = args[:-1], args[-1]
        # Repairs tell this function from torch.export.export by the option `dynamo`.
        options = {name: each for name, each in given.items() if name not in ("model", "args", "f")}
        export = add_export(self._watcher, model, args, kwargs, options | {"dynamo": not is_legacy})
        export.site.is_external = True
        axes = given.get("dynamic_axes") if given.get("dynamic_shapes") is None else None
        layout = Layout(export, names, is_legacy, sorts_keywords=is_legacy or axes is not None)
        if layout.sorts_keywords:
            # It takes no dynamic_shapes, or would order its inputs otherwise with those.
            export.site.row.shapes_outline = ""
            inputs = layout.inputs(export.example)
            for leaf, name in layout.names().items():
                export.site.row.declared.extend(
                    declarations.declared_axes(leaf, inputs[leaf], (axes or {}).get(name))
                )
        return layout


def _watch(layout: Layout, program: Any, file: Any) -> None:
    site, path = layout.export.site, private_path("model.onnx")
    if layout.is_legacy:
        import onnx

        # That exporter marks every axis that it is told to.
        site.row.dynamic_sizes = len(site.row.declared)
        # Loading by path brings the external data along.
        model = onnx.load(file if isinstance(file, (str, os.PathLike)) else private_copy(file, "model.onnx"))
        onnx.save(model, path, save_as_external_data=True)
        site.run = OnnxRunner(layout, path)
    else:
        site.row.dynamic_sizes = count_dynamic_sizes(program.exported_program)
        site.program = program.exported_program
        program.save(path)
        specs = program.exported_program.graph_signature.input_specs
        arguments = [each.arg for each in specs if each.kind.name == "USER_INPUT"]
        is_input = [not isinstance(each, torch.export.graph_signature.ConstantArgument) for each in arguments]
        site.run = OnnxRunner(layout, path, is_input)


def _refuse(reason: str, /, *args: Any, **kwargs: Any) -> None:
    raise NotComparable(f"its ONNX model could not be kept: {reason}")
