"""Allows or forbids each of the ways in which a request can make torch compile."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
import torch._functorch.aot_autograd
from torch._dynamo import convert_frame, decorators, eval_frame, trace_rules
from torch._dynamo.callback import CallbackArgs, CallbackTrigger, callback_handler
from torch._dynamo.types import ConvertFrameReturn
from torch._guards import CompileContext
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from shapediag_server.worker.eager_mode import eager_mode
from shapediag_server.worker.simulation.patches import around, uncompiled


class Compiling:
    """It patches torch for the rest of the process.

    The stance fail_on_recompile would not do: it sees only Dynamo, and the target may set a stance in its place.
    """

    def __init__(self) -> None:
        # Whether something was kept from compiling. The program may have caught the error.
        self.missed = False
        # As in ProbeSample.
        self.compiled_late: set[str] = set()
        self.eager_stances: set[str] = set()
        self._is_forbidden = self._is_specializing = False
        around(eval_frame, "_callback_from_stance")(self._callback_from_stance)
        around(ShapeEnv, "patch_source_specialization")(self._specialize)
        around(torch._functorch.aot_autograd, "create_aot_state")(self._create_aot_state)

    @contextlib.contextmanager
    def allowed(self) -> Iterator[None]:
        self.missed, self.compiled_late, self.eager_stances = False, set(), set()
        callback_handler.register_start_callback(self._compile_started)
        try:
            yield
        finally:
            # torch.compiler.reset() removes it too.
            with contextlib.suppress(ValueError):
                callback_handler.remove_start_callback(self._compile_started)

    @contextlib.contextmanager
    def forbidden(self) -> Iterator[None]:
        """What would compile raises instead."""
        with self.allowed():
            self._is_forbidden = True
            try:
                yield
            finally:
                self._is_forbidden = False

    @contextlib.contextmanager
    def eager(self) -> Iterator[None]:
        """Whatever stance the target sets."""
        self.missed = False
        with (
            eager_mode(),
            mock.patch.object(decorators, "_set_stance", lambda stance: eval_frame._stance),
        ):
            yield

    def _refuse_if_forbidden(self) -> None:
        if self._is_forbidden:
            self.missed = True
            raise RuntimeError("this request would compile")

    def _begin_late(self, kind: str) -> None:
        self._refuse_if_forbidden()
        self.compiled_late.add(kind)

    def _callback_from_stance(self, original: Callable[[Any], Any], callback: Any) -> Any:
        """What Dynamo calls for a frame that no cached graph accepts. None and False compile nothing."""
        chosen = original(callback)
        if not self._is_forbidden or callback in (None, False):
            return chosen
        if chosen in (None, False):
            self.eager_stances.add(eval_frame._stance.stance)
            return chosen

        def refuse(frame: Any, *args: Any, **kwargs: Any) -> Any:
            if not trace_rules.check(frame.f_code) and convert_frame.has_tensor_in_frame(frame):
                self._refuse_if_forbidden()
                return chosen(frame, *args, **kwargs)
            return ConvertFrameReturn()

        # A cached graph serves only the backend that made it, which may be a stance's force_backend.
        vars(refuse)["_torchdynamo_orig_backend"] = chosen
        return refuse

    @contextlib.contextmanager
    def _specialize(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Iterator[None]:
        """torch calls the backend inside this, at the first call that matches one of `specialize_on`."""
        self._begin_late("specialization")
        self._is_specializing = True
        try:
            with original(*args, **kwargs):
                yield
        finally:
            self._is_specializing = False

    @uncompiled
    def _compile_started(self, args: CallbackArgs) -> None:
        if args.callback_trigger == CallbackTrigger.LAZY_BACKWARD:
            self._begin_late("backward")

    def _create_aot_state(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Inductor begins here too."""
        if CompileContext.try_get() is None and not self._is_specializing:
            self._begin_late("aot_autograd")
        return original(*args, **kwargs)
