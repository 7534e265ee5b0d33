"""Stands in for AOTInductor's functions that compile and load, so that calls go to what it compiled."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import torch

from shapediag_server.worker.arguments import Arguments
from shapediag_server.worker.experiment.exports.export_sites import (
    Export,
    add_conversion,
    is_torchs_own,
    snapshot,
)
from shapediag_server.worker.experiment.exports.exported_programs import ExportedPrograms
from shapediag_server.worker.experiment.exports.saved_files import SavedFiles, private_copy, private_path
from shapediag_server.worker.experiment.watching import Watcher
from shapediag_server.worker.imports import after_import

_CHECK_INPUTS = "AOTI_RUNTIME_CHECK_INPUTS"


class AotiPackages:
    def __init__(self, watcher: Watcher, programs: ExportedPrograms) -> None:
        self._watcher, self._programs = watcher, programs
        self._files = SavedFiles[Export]("package")

    def intercept(self) -> None:
        def replace(module: str, name: str, wrap: Callable[[Any], Any]) -> None:
            def now() -> None:
                setattr(sys.modules[module], name, wrap(getattr(sys.modules[module], name)))

            after_import(module, now)

        replace("torch._inductor", "aoti_compile_and_package", self._packaging)
        # aoti_load_package calls it.
        replace("torch._inductor.package", "load_package", self._loading)

    def _packaging(self, real: Callable[..., Any]) -> Callable[..., Any]:
        watcher = self._watcher

        @functools.wraps(real)
        def aoti_compile_and_package(exported_program: Any, *args: Any, **options: Any) -> Any:
            if is_torchs_own(watcher) or (source := self._programs.export_of(exported_program)) is None:
                return real(exported_program, *args, **options)
            export = add_conversion(watcher, source)
            if watcher.order.eager:
                file = options.get("package_path") or private_path("model.pt2")
                self._files.add_placeholder(file, export)
                return file
            from torch._inductor import config

            # Inductor's own random numbers would make every model with dropout differ.
            with watcher.busy(), config.patch(fallback_random=True):
                file = real(exported_program, *args, **options)
            self._files.add(file, export)
            export.site.run = _Runner(export, source, private_copy(file, "model.pt2"))
            export.site.row.exported = True
            return file

        return aoti_compile_and_package

    def _loading(self, real: Callable[..., Any]) -> Callable[..., Any]:
        watcher = self._watcher

        @functools.wraps(real)
        def load_package(path: Any, *args: Any, **options: Any) -> Any:
            if watcher.is_busy or (export := self._files.find(path)) is None:
                return real(path, *args, **options)
            model = (
                _Uncompiled(snapshot(export.model)) if watcher.order.eager else real(path, *args, **options)
            )
            return _Loaded(model, watcher.watched(export.site, model.__call__))

        return load_package


class _Runner:
    """Calls a package with its inputs checked, since at a size that it does not take it may crash."""

    def __init__(self, export: Export, source: Export, path: str) -> None:
        self._export, self._source, self._path = export, source, path
        self._loaded: dict[str, Any] = {}
        self._usual_checks = os.environ.get(_CHECK_INPUTS, "0")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        arguments = Arguments.of(self._export.site.signature, args, kwargs)
        try:
            return self._run("1", arguments)
        except RuntimeError:
            # Those checks refuse a dynamic size of 1, which the declaration allows and a plain run takes.
            if not (self._has_size_one(arguments) and self._is_taken_by_source(arguments)):
                raise
        return self._run(self._usual_checks, arguments)

    def _run(self, checks: str, arguments: Arguments) -> Any:
        # The buffers inside a package cannot be put back after a call.
        if checks not in self._loaded or self._is_stateful:
            self._loaded[checks] = torch._inductor.aoti_load_package(self._path)
        # Each loaded package reads this at its first call. The program has ended, so its own never see it.
        os.environ[_CHECK_INPUTS] = checks
        return self._loaded[checks](*arguments.args, **arguments.kwargs)

    @functools.cached_property
    def _is_stateful(self) -> bool:
        return self._export.run_example()[1]

    def _has_size_one(self, arguments: Arguments) -> bool:
        shapes = {name: getattr(each, "shape", [each]) for name, each in arguments.leaves().items()}
        declared = (each for each in self._export.site.row.declared if each.leaf in shapes)
        return min((shapes[each.leaf][each.dimension] for each in declared), default=0) == 1

    def _is_taken_by_source(self, arguments: Arguments) -> bool:
        try:
            self._source.run_isolated(arguments.copied(), self._source.site.run)
        except Exception:
            return False
        return True


class _Loaded:
    def __init__(self, model: Any, call: Callable[..., Any]) -> None:
        self._model, self._call = model, call

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __deepcopy__(self, memo: Any) -> _Loaded:
        """As with torch's own, the copy shares the package."""
        return self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)


class _Uncompiled:
    """What the reference gets for a loaded package: the eager model, with the methods of AOTICompiledModel."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with torch.no_grad():
            return self._model(*args, **kwargs)

    def get_metadata(self) -> dict[str, str]:
        return {}

    def get_constant_fqns(self) -> list[str]:
        return list(self._model.state_dict())

    def load_constants(self, constants_map: dict[str, Any], **options: Any) -> None:
        self._model.load_state_dict(constants_map, strict=False)
