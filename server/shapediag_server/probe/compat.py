"""What differs between torch versions, named by behaviour."""

from __future__ import annotations

import re
from typing import Any

import torch

OLDEST = (2, 11)


class UnsupportedTorch(RuntimeError):
    """The installed torch is too old to record."""


def _version() -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", str(torch.__version__))[:2])


def require_supported() -> None:
    if _version() < OLDEST:
        oldest = ".".join(map(str, OLDEST))
        raise UnsupportedTorch(f"torch {torch.__version__} is too old: shapediag needs {oldest} or later")


def outputs_carry_user_marks() -> bool:
    """Whether a graph's dynamic outputs get the very attribute that maybe_mark_dynamic sets.

    They do on 2.11; 2.14 has a separate attribute.
    """
    from torch._functorch._aot_autograd import runtime_wrappers

    return not hasattr(runtime_wrappers, "mark_dynamo_propagated_dynamic_indices")


def frame_id(cache_entries: Any) -> str:
    """The first part of the compile ids of a function's cached graphs. 2.11 passes the first; 2.14 a list."""
    entries = cache_entries if isinstance(cache_entries, (list, tuple)) else [cache_entries]
    return next((str(entry.compile_id).rpartition("/")[0] for entry in entries if entry is not None), "?")


def hints(env: Any) -> dict[Any, Any]:
    values: dict[Any, Any] = env.backed_var_to_val
    return values


# These write a range or a replacement without ShapeEnv's setters, and exist only in some versions.
DIRECT_WRITERS = (
    # Until 2.16.
    "torch.fx.experimental.symbolic_shapes:ShapeEnv._constrain_unify",
    "torch._inductor.kernel.flex.flex_attention:lower_cpu",
    # From 2.16.
    "torch.fx.experimental.symbolic_shapes:ShapeEnv._register_unbacked_symbol_as_input",
)

# Entries of torch's compile-event stack, by the phase that they mark. The innermost one counts,
# except that everything under a backward marker is "backward".
BACKWARD_MARKERS = frozenset({"compile_fx.<locals>.bw_compiler", "entire_backward_compile", "backward"})
PHASE_MARKERS = {
    "build_guards": "guards",
    "Scheduler.codegen": "inductor_codegen",
    "Scheduler.__init__": "inductor_codegen",
    "GraphLowering.codegen": "inductor_codegen",
    "GraphLowering.compile_to_fn": "inductor_codegen",
    "GraphLowering.run": "inductor_lowering",
    "inductor_compile": "inductor_lowering",
    "compile_fx.<locals>.fw_compiler_base": "inductor_lowering",
    "create_aot_dispatcher_function": "aot_autograd",
    "backend_compile": "backend",
    "OutputGraph.call_user_compiler": "backend",
    "bytecode_tracing": "dynamo",
    "dynamo": "dynamo",
}
