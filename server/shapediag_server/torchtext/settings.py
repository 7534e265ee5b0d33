"""The settings and context managers of torch that help may name, and what each version of torch has."""

from __future__ import annotations

import re
from collections.abc import Iterable

DYNAMIC_SOURCES = "torch.compiler.config.dynamic_sources"
UNBACKED_SOURCES = "torch.compiler.config.unbacked_sources"
# torch.compile(dynamic=False) turns it off.
AUTOMATIC_DYNAMIC = "torch._dynamo.config.automatic_dynamic_shapes"
STATIC_AT_FIRST = "torch._dynamo.config.assume_static_by_default"
DUCK_SIZING = "torch.fx.experimental._config.use_duck_shape"
SIZE_OBLIVIOUS = "torch.fx.experimental._config.backed_size_oblivious"
STATIC_PARAMETERS = "torch._dynamo.config.force_parameter_static_shapes"
MODULE_INTS = "torch._dynamo.config.allow_unspec_int_on_nn_module"
CAPTURE_SHAPES = "torch._dynamo.config.capture_dynamic_output_shape_ops"
# By the family of the message that Dynamo gives without it.
CAPTURES = {
    "output_shape_from_data": CAPTURE_SHAPES,
    "value_from_tensor": "torch._dynamo.config.capture_scalar_outputs",
}
CAPTURING = tuple(CAPTURES.values())
# Each with its usual value, as Python. Every version from 2.11 on has all of them.
USUAL = {
    DYNAMIC_SOURCES: "''",
    UNBACKED_SOURCES: "''",
    AUTOMATIC_DYNAMIC: "True",
    MODULE_INTS: "False",
    **dict.fromkeys(CAPTURING, "False"),
    STATIC_PARAMETERS: "True",
    SIZE_OBLIVIOUS: "False",
    DUCK_SIZING: "True",
    "torch._inductor.config.assume_32bit_indexing": "False",
    "torch._inductor.config.split_reductions": "True",
    "torch._inductor.config.unroll_reductions_threshold": "8",
    "torch._inductor.config.triton.cudagraph_capture_sizes": "None",
    "torch._inductor.config.triton.cudagraph_skip_dynamic_graphs": "False",
    "torch._inductor.config.triton.enable_persistent_tma_matmul": "False",
    "torch._inductor.config.triton.mix_order_reduction": "True",
    "torch._inductor.config.triton.mix_order_reduction_non_strict_mode": "False",
}
PATCHES = "torch.export._patches"
# By operator: the context manager under which export traces its steps as a loop.
WHILE_LOOPS = {name: f"{PATCHES}.register_{name}_while_loop_decomposition" for name in ("lstm", "gru")}
_OLDEST = (2, 11)
_DIMENSIONS_IN_SOURCES = (2, 13)


def _release(version: str) -> tuple[int, ...]:
    """A version that is not known is taken for the oldest that can be recorded."""
    return tuple(map(int, re.findall(r"\d{1,4}", version)[:2])) or _OLDEST


def exists(name: str, version: str) -> bool:
    """A log may come from a torch that is too old to record. Little is known of those."""
    is_recent = name in (DYNAMIC_SOURCES, UNBACKED_SOURCES, *WHILE_LOOPS.values()) or name.endswith(
        ("backed_size_oblivious", "assume_32bit_indexing", "non_strict_mode")
    )
    return not is_recent or _release(version) >= _OLDEST


def lists_dimensions(version: str) -> bool:
    """Whether an entry of a list of sources can name one dimension. If not, it stands for all of them."""
    return _release(version) >= _DIMENSIONS_IN_SOURCES


def can_list(source: str) -> bool:
    """torch splits the list at commas, drops its spaces, and also reads each entry as a pattern."""
    return bool(re.fullmatch(r"[LG](?:\['[\w.]+'\]|\[\d+\]|\.\w+)+", source))


def entries(value: str) -> list[str]:
    """Those of a list of sources, given as Python."""
    listed = value[1:-1].replace("\\\\", "\\").replace("\\'", "'").replace(" ", "")
    return [each for each in listed.split(",") if each]


def list_of(listed: Iterable[str]) -> str:
    return repr(",".join(dict.fromkeys(listed)))
