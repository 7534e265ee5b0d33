"""Runs the program's code as if nothing in it were compiled."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch.utils import _pytree as pytree

_until_exit = contextlib.ExitStack()


@contextlib.contextmanager
def eager_mode() -> Iterator[None]:
    scan = importlib.import_module("torch._higher_order_ops.scan")
    run = _structured(scan._maybe_compile_and_run_fn)
    with torch.compiler.set_stance("force_eager"), mock.patch.object(scan, "_maybe_compile_and_run_fn", run):
        yield


def stay_in_eager_mode() -> None:
    _until_exit.enter_context(eager_mode())


def _structured(run: Callable[..., Any]) -> Callable[..., Any]:
    """torch's scan leaves it to Dynamo to part the carry from the outputs, so under force_eager it cannot."""

    def structured(function: Any, step: Any, *arguments: Any) -> Any:
        if torch.compiler.is_dynamo_compiling() or torch._dynamo.eval_frame._stance.stance != "force_eager":
            return run(function, step, *arguments)
        trees = []

        def noting(*values: Any) -> Any:
            trees.append(pytree.tree_structure(result := step(*values)))
            return result

        flat = run(function, noting, *arguments)
        return pytree.tree_unflatten(pytree.tree_leaves(flat), trees[0])

    return structured
