"""Runs the program's code as if nothing in it were compiled."""

from __future__ import annotations

import contextlib
import functools
import importlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from torch.utils import _pytree as pytree

from shapediag_server.worker.imports import after_import


@contextlib.contextmanager
def eager_mode() -> Iterator[None]:
    with torch.compiler.set_stance("force_eager"), _scan_without_dynamo():
        yield


def stay_in_eager_mode() -> None:
    _scan_without_dynamo().start()
    after_import("torch._dynamo", functools.partial(torch.compiler.set_stance, "force_eager"))


def _scan_without_dynamo() -> Any:
    """A patch. torch's scan leaves it to Dynamo to part the carry from the outputs, and force_eager prevents that."""
    scan = importlib.import_module("torch._higher_order_ops.scan")
    run = scan._maybe_compile_and_run_fn

    def structured(function: Any, step: Any, *arguments: Any) -> Any:
        if torch.compiler.is_dynamo_compiling() or torch._dynamo.eval_frame._stance.stance != "force_eager":
            return run(function, step, *arguments)
        trees = []

        def noting(*values: Any) -> Any:
            trees.append(pytree.tree_structure(result := step(*values)))
            return result

        flat = run(function, noting, *arguments)
        return pytree.tree_unflatten(pytree.tree_leaves(flat), trees[0])

    return mock.patch.object(scan, "_maybe_compile_and_run_fn", structured)
