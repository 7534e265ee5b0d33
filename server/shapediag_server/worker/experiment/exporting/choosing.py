"""Chooses the module to export among those that were called."""

from __future__ import annotations

from typing import Any

import torch

from shapediag_server.worker.experiment.exporting.module_calls import (
    Form,
    ModuleWatcher,
)
from shapediag_server.worker.scripts import Refusal

_MOST_LISTED = 8


def choose(watcher: ModuleWatcher) -> tuple[Any, list[Form]]:
    """The module, and the forms of its calls and of its submodules'. Those in eval mode, if there are any."""
    kept = {
        key: [each for each in forms.values() if each.calls or each.error]
        for key, forms in watcher.forms.items()
    }
    called = [forms[0] for forms in kept.values() if forms]
    if not called:
        raise Refusal("it calls no torch.nn.Module in its main process, so there is nothing to export")
    inner = {id(each) for form in called for each in form.module.modules() if each is not form.module}
    outermost = [form for form in called if id(form.module) not in inner]
    with_weights = [form for form in outermost if any(True for _ in form.module.parameters())] or outermost
    chosen = [form for form in called if id(form.module) in watcher.named] if watcher.wanted else with_weights
    if not chosen:
        raise Refusal(f"it calls no module {watcher.wanted}; it calls {_listed(with_weights)}")
    for form in (each for each in chosen if each.caller and not watcher.wanted):
        owner, method = form.caller
        if owner is not form.module and any(each is form.module for each in owner.modules()):
            raise Refusal(
                f"it calls {type(owner).__name__}.{method}() and never that module itself; call it as model(...), "
                f"or choose one of its parts with --module: {_listed(with_weights)}"
            )
    if len(chosen) > 1:
        raise Refusal(f"it calls several modules; choose one with --module: {_listed(chosen)}")
    model = chosen[0].module
    forms = [form for each in model.modules() for form in kept.get(id(each), ())]
    is_training = all(form.training[0][1] for form in forms if form.module is model)
    forms = [form for form in forms if is_training or not form.training[0][1]]
    # A submodule counts if a method of the model calls it, as generate() does an encoder.
    forms = [
        form
        for form in forms
        if form.module is model or (form.caller and form.caller[0] is model) or not form.caller
    ]
    for form in (each for each in forms if each.error):
        raise Refusal(f"cannot export {type(form.module).__name__}: {form.error}")
    return model, forms


def _listed(forms: list[Form]) -> str:
    import __main__

    def words(form: Form) -> str:
        kind, held = type(form.module).__name__, vars(__main__).items()
        owners = [(name, each) for name, each in held if isinstance(each, torch.nn.Module)]
        paths = [
            f"{name}.{path}".rstrip(".")
            for name, owner in owners
            for path, each in owner.named_modules()
            if each is form.module
        ]
        return f"{min(paths, key=len)} ({kind})" if paths else kind

    return ", ".join(map(words, forms[:_MOST_LISTED])) + f" and {len(forms) - _MOST_LISTED} more" * (
        len(forms) > _MOST_LISTED
    )
