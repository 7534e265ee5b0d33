"""What torch.cuda answers, and where a real tensor that is asked for on "cuda" goes: to the CPU."""

from __future__ import annotations

import collections
import functools
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

from shapediag_server.worker.simulation.devices import Device
from shapediag_server.worker.simulation.patches import answer, around, set_kernel, uncompiled

_TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep
_CPU = torch.device("cpu")
_DO_NOTHING = (
    "_cuda_setDevice", "_cuda_synchronize", "_cuda_emptyCache", "_cuda_resetPeakMemoryStats",
    "_cuda_resetAccumulatedMemoryStats", "_cuda_ipc_collect", "_cuda_clearCublasWorkspaces",
    "_accelerator_synchronizeDevice", "_accelerator_emptyCache",
)  # fmt: skip


def install(device: Device) -> None:
    _answer_queries(device)
    _allocate_on_cpu()
    _claim_is_cuda()
    _seed_on_cpu()
    _time_on_cpu()
    _mirror_autocast()


def _answer_queries(device: Device) -> None:
    """These lie below torch.cuda's public functions, which Dynamo knows by identity."""
    # This takes effect only while torch's C++ side finds no GPU, so the real ones stay hidden.
    torch._C._ensureCUDADeviceGuardSet()
    cuda = torch.cuda
    cuda._initialized, cuda._cached_device_count = True, 1
    cuda._CudaDeviceProperties = torch._C._CudaDeviceProperties = Device
    answer(cuda, "_get_device_properties", device)
    answer(cuda, "_nvml_based_avail", False)
    answer(torch._C, "_cuda_getDeviceCount", 1)
    answer(torch._C, "_cuda_isCurrentStreamCapturing", False)
    answer(cuda.graphs, "_cuda_isCurrentStreamCapturing", False)
    for name in ("_cuda_getDevice", "_cuda_getCurrentRawStream"):
        answer(torch._C, name, 0)
    for name in ("_exchange_device", "_maybe_exchange_device"):
        answer(cuda, name, 0)
    for name in _DO_NOTHING:
        answer(torch._C, name)
    answer(torch._C, "_cuda_memoryStats", {})
    answer(cuda.memory, "memory_stats", collections.defaultdict(int))
    all_free = device.total_memory, device.total_memory
    answer(torch._C._cudart, "cudaMemGetInfo", all_free)
    answer(torch._C, "_accelerator_getMemoryInfo", all_free)


def _allocate_on_cpu() -> None:
    """Nearly every way to make or move a CUDA tensor comes down to one of these kernels."""

    def on_cpu(operator: Any, *args: Any, **kwargs: Any) -> Any:
        return operator(*args, **{**kwargs, "device": _CPU})

    aten = torch.ops.aten
    for operator in (
        aten.empty.memory_format,
        aten.empty_strided.default,
        aten.tril_indices.default,
        aten.triu_indices.default,
    ):
        set_kernel(operator, "CUDA", functools.partial(on_cpu, operator))
    set_kernel(aten._pin_memory.default, "CPU", lambda tensor, device=None: tensor.clone())
    set_kernel(aten.is_pinned.default, "CPU", lambda tensor, device=None: False)

    def check_all_but_device(tensor: Any, *layout: Any, device: Any = None, **rest: Any) -> None:
        any_backend = torch._C.DispatchKey.CompositeExplicitAutograd
        aten._assert_tensor_metadata.default._op_dk(any_backend, tensor, *layout, **rest)

    # An exported program asserts that its tensors are where they were traced.
    set_kernel(aten._assert_tensor_metadata.default, "CPU", check_all_but_device)


def _claim_is_cuda() -> None:
    """The program's own `assert x.is_cuda` holds. torch is told the truth, since it picks kernels by it."""
    real = torch._C.TensorBase.is_cuda

    @uncompiled
    def is_cuda(tensor: Any) -> bool:
        stands_in = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.is_cpu
        by_program = not sys._getframe(1).f_code.co_filename.startswith(_TORCH_FOLDER)
        return bool((stands_in and by_program) or real.__get__(tensor))

    torch.Tensor.is_cuda = property(is_cuda)


def _seed_on_cpu() -> None:
    real = torch.Generator
    torch.cuda.default_generators = (real(),)

    class AnyGenerator(type):
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real)

        @uncompiled
        def __call__(cls, device: Any = "cpu") -> Any:
            return real(_CPU if torch.device(device).type == "cuda" else device)

    torch.Generator = AnyGenerator("Generator", (), {"__module__": "torch"})


def _time_on_cpu() -> None:
    @uncompiled
    def record(event: Any, stream: Any = None) -> None:
        event.recorded_at = time.perf_counter()

    event = torch.cuda.Event
    event.record = record
    event.elapsed_time = uncompiled(lambda start, end: (end.recorded_at - start.recorded_at) * 1000)
    answer(event, "query", True)
    answer(event, "synchronize")
    answer(event, "wait")


def _mirror_autocast() -> None:
    """Autocast is per device type, and a tensor is on the GPU when traced but on the CPU when it runs."""
    twins = {"cpu": "cuda", "cuda": "cpu"}

    @around(torch.autocast, "__enter__")
    def enter(original: Callable[..., Any], context: Any) -> Any:
        if twin := twins.get(context.device):
            context.twin_before = torch.is_autocast_enabled(twin), torch.get_autocast_dtype(twin)
            is_half = context.fast_dtype in (torch.float16, torch.bfloat16)
            torch.set_autocast_enabled(twin, context._enabled and is_half)
            torch.set_autocast_dtype(twin, context.fast_dtype)
        return original(context)

    @around(torch.autocast, "__exit__")
    def leave(original: Callable[..., Any], context: Any, *error: Any) -> Any:
        if twin := twins.get(context.device):
            torch.set_autocast_enabled(twin, context.twin_before[0])
            torch.set_autocast_dtype(twin, context.twin_before[1])
        return original(context, *error)
