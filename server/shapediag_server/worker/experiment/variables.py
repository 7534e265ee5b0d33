"""Names a module's attributes by the user's own variables."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from shapediag_server.worker.experiment.coverage import is_own_file


def by_variable(holder: Any, values: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Gives "model.config.mode" for ".module.config.mode", if a variable holds a module on the way."""
    if not values or not isinstance(holder, torch.nn.Module):
        return
    frames = [
        frame for frame, _ in traceback.walk_stack(sys._getframe()) if is_own_file(frame.f_code.co_filename)
    ]
    variables = {
        id(vars(each).get("_modules", {}).get("_orig_mod", each)): name
        for frame in frames
        for name, each in {**frame.f_globals, **frame.f_locals}.items()
        if isinstance(each, torch.nn.Module) and name != "self"
    }
    named = {f".{path}." if path else ".": variables.get(id(each)) for path, each in holder.named_modules()}
    for name, value in values.items():
        if prefixes := [prefix for prefix, variable in named.items() if variable and name.startswith(prefix)]:
            yield f"{named[prefixes[-1]]}.{name.removeprefix(prefixes[-1])}", value
