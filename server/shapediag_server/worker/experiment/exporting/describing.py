"""Describes the chosen module and its calls to the engine."""

from __future__ import annotations

import contextlib
import importlib.util
import re
from collections.abc import Iterator
from typing import Any

import torch

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_server.worker.experiment.exporting.forms import describe_form
from shapediag_server.worker.experiment.exporting.module_calls import (
    Form,
    ModuleWatcher,
    digest_of,
)
from shapediag_server.worker.experiment.state import State
from shapediag_server.worker.experiment.watching import LARGE_BYTES

_LONGEST_TABLE = 1 << 16


def describe(watcher: ModuleWatcher, model: Any, forms: list[Form]) -> pb.ModuleCalls:
    """It leaves the model in the mode in which it was called."""
    for module, was_training in (each for form in reversed(forms) for each in form.training):
        module.training = was_training
    paths, kind = {id(each): path for path, each in model.named_modules()}, type(model)
    training = [path for path, each in model.named_modules() if each.training]
    is_ready = watcher.first_digests[id(model)] == (digest_of(model) or None)
    with _fast_encoders(model) as encoders:
        described = [describe_form(each, paths[id(each.module)]) for each in forms]
    found = pb.ModuleCalls(
        is_ready_at_first=is_ready,
        fast_encoders=sorted(encoders),
        has_rnn=importlib.util.find_spec("torch.export._patches") is not None
        and any(isinstance(each, (torch.nn.LSTM, torch.nn.GRU)) for each in model.modules()),
        model=kind.__name__,
        ordinal=watcher.ordinals[model],
        imports=watcher.source[0],
        making=watcher.source[1],
        forms=described,
        training=[""] if len(training) == len(paths) else training,
        tables=sorted({each for each in _tables(model) if 8 <= each <= _LONGEST_TABLE}),
        stopped_after=watcher.counts[id(model)] * watcher.was_stopped,
        is_large=State({"": model}).bytes > LARGE_BYTES or torch.cuda.is_initialized(),
    )
    if watcher.has_more_forms:
        found.notes.append("it was called with more structures of arguments than were kept")
    if any(
        re.search("Dropout|BatchNorm", type(each).__name__) and each.training and getattr(each, "p", 1)
        for each in model.modules()
    ):
        found.notes.append(
            "it was called in training mode, and is exported so; call eval() first for inference"
        )
    return found


@contextlib.contextmanager
def _fast_encoders(model: Any) -> Iterator[set[str]]:
    """The path of each nn.TransformerEncoder that makes its input a nested tensor meanwhile."""
    found: set[str] = set()
    with contextlib.ExitStack() as stack:
        for path, each in model.named_modules():
            if isinstance(each, torch.nn.TransformerEncoder) and len(each.layers):
                stack.enter_context(
                    each.layers[-1].register_forward_pre_hook(
                        lambda _, args, path=path: found.update([path] * args[0].is_nested)
                    )
                )
        yield found


def _tables(model: Any) -> Iterator[int]:
    positions = (each for name, each in model.named_parameters() if re.search(r"pos|wpe|\bpe\b", name))
    for tensor in (*positions, *model.buffers()):
        yield from tensor.shape[:-1] if tensor.is_floating_point() else tensor.shape
