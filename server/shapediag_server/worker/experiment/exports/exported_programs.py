"""Stands in for torch.export's export, save and load, and follows an exported program through them."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch

from shapediag_server.worker.experiment.exports.export_sites import (
    TORCH,
    Export,
    add_export,
    count_dynamic_sizes,
    is_torchs_own,
    snapshot,
)
from shapediag_server.worker.experiment.exports.saved_files import SavedFiles
from shapediag_server.worker.experiment.watching import Watcher


class ExportedPrograms:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        # By id. The program is held so that no other object gets its id.
        self._known: dict[int, tuple[Any, Export]] = {}
        # For each, what gives the program from the real load and the extra files that are asked for.
        self._files = SavedFiles[Callable[..., Any]]("exported program")

    def intercept(self) -> None:
        torch.export.export = self._exporting(torch.export.export)
        torch.export.save = self._saving(torch.export.save)
        torch.export.load = self._loading(torch.export.load)

    def export_of(self, program: Any) -> Export | None:
        """None if it was not exported in this run."""
        return self._known.get(id(program), (None, None))[1]

    def _exporting(self, real: Callable[..., Any]) -> Callable[..., Any]:
        watcher = self._watcher

        @functools.wraps(real)
        def export(mod: Any, args: Any, kwargs: Any = None, **options: Any) -> Any:
            if is_torchs_own(watcher) or not isinstance(mod, torch.nn.Module) or not isinstance(args, tuple):
                return real(mod, args, kwargs, **options)
            made = add_export(watcher, mod, args, kwargs, options)
            watcher.note_making(made.site, export, mod=mod, args=args, kwargs=kwargs, **options)
            if watcher.order.eager:

                @functools.cache
                def export_now() -> Any:
                    watcher.note_real_export()
                    return real(mod, args, kwargs, **options)

                return self._unexported(made, mod, export_now)
            with watcher.exporting():
                program = real(mod, args, kwargs, **options)
            made.site.row.dynamic_sizes, made.site.row.exported = count_dynamic_sizes(program), True
            made.site.program = program
            # It shares the model's parameters and buffers.
            shared = functools.cache(program.module)
            made.site.run = lambda *args, **kwargs: shared()(*args, **kwargs)
            return self._watch(made, program)

        return export

    def _saving(self, real: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(real)
        def save(ep: Any, f: Any, **options: Any) -> None:
            export = self.export_of(ep)
            if export is None or not isinstance(ep, _Unexported):
                real(ep, f, **options)
                if export:
                    self._files.add(f, lambda load, _: self._watch(export, load()))
                return
            model, extra_files = snapshot(ep.eager_model), dict(options.get("extra_files") or {})

            def loaded(_: Any, wanted: Any) -> Any:
                if wanted:
                    wanted.update(extra_files)
                return self._unexported(export, snapshot(model), ep.export_now)

            self._files.add_placeholder(f, loaded)

        return save

    def _loading(self, real: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(real)
        def load(f: Any, **options: Any) -> Any:
            if (loaded := self._files.find(f)) is None:
                return real(f, **options)
            return loaded(lambda: real(f, **options), options.get("extra_files"))

        return load

    def _watch(self, export: Export, program: Any) -> Any:
        make_module, decompose = program.module, program.run_decompositions

        def module(*args: Any, **kwargs: Any) -> Any:
            made = make_module(*args, **kwargs)
            if not sys._getframe(1).f_code.co_filename.startswith(TORCH):
                made._call_impl = self._watcher.watched(export.site, made._call_impl)
            return made

        def run_decompositions(*args: Any, **kwargs: Any) -> Any:
            made = decompose(*args, **kwargs)
            return made if is_torchs_own(self._watcher) else self._watch(export, made)

        program.module, program.run_decompositions = module, run_decompositions
        self._known[id(program)] = program, export
        return program

    def _unexported(self, export: Export, model: Any, export_now: Callable[[], Any]) -> _Unexported:
        program = _Unexported(_Watched(model, self._watcher.watched(export.site, model)), export_now)
        self._known[id(program)] = program, export
        return program


class _Watched(torch.nn.Module):
    def __init__(self, model: Any, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.forward = model, call

    def __repr__(self) -> str:
        return "an exported module"


class _Unexported:
    """What the reference gets for an exported program: the model itself."""

    def __init__(self, module: _Watched, export_now: Callable[[], Any]) -> None:
        self._module, self.eager_model, self.export_now = module, module.model, export_now

    def module(self, **options: Any) -> _Watched:
        return self._module

    def run_decompositions(self, *args: Any, **kwargs: Any) -> _Unexported:
        return self

    def __repr__(self) -> str:
        return "an exported program"

    def __getattr__(self, name: str) -> Any:
        return getattr(self.export_now(), name)
