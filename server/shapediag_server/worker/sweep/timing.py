"""What dynamic shapes cost: one call timed eagerly, compiled for its sizes, and compiled dynamically."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

from shapediag_proto.v1 import service_pb2 as pb
from shapediag_proto.v1.sweep_pb2 import Timing
from shapediag_server.worker import models
from shapediag_server.worker.inputs import Call

_WARM_UP, _LEAST_CALLS, _MOST_CALLS = 2, 5, 200
_SECONDS = 1.0


def measure(dynamic: Callable[..., Any], call: Call, options: pb.ModelOptions) -> list[Timing]:
    marked = models.copied(call)
    models.mark_dynamic(marked, options.dynamic)
    last = _time("dynamic", dynamic, marked, options.training)
    torch.compiler.reset()
    plain = models.copied(call)
    # `dynamic=False` would not overrule the user's own marks.
    for tensor in models.tensors_in((plain.args, plain.kwargs)):
        vars(tensor).clear()
    static = _time("static", models.compiled(call, options, dynamic=False), plain, options.training)
    return [_time("eager", call.model, plain, options.training), static, last]


def _time(mode: str, function: Callable[..., Any], call: Call, training: bool) -> Timing:
    weights = list(call.model.parameters()) if isinstance(call.model, torch.nn.Module) else []
    gpus = {each.device for each in models.tensors_in((call.args, call.kwargs, weights)) if each.is_cuda}

    def once() -> tuple[float, float]:
        wall, cpu = time.perf_counter(), time.process_time()
        models.step(function, call, training)
        # Before the wait for the GPU, which spins.
        cpu = time.process_time() - cpu
        for gpu in gpus:
            torch.cuda.synchronize(gpu)
        return time.perf_counter() - wall, cpu

    for _ in range(_WARM_UP):
        once()
    samples = [once() for _ in range(_LEAST_CALLS)]
    while len(samples) < _MOST_CALLS and sum(wall for wall, _ in samples) < _SECONDS:
        samples.append(once())
    wall_ms, cpu_ms = (round(1e3 * statistics.median(column), 4) for column in zip(*samples, strict=True))
    return Timing(mode=mode, wall_ms=wall_ms, cpu_ms=cpu_ms, gpu_ms=_in_kernels(once) if gpus else None)


def _in_kernels(once: Callable[[], object]) -> float:
    # Events around the call would count the gaps in which the GPU waits for the host.
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(_LEAST_CALLS):
            once()
    on_device = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    return round(float(sum(event.device_time_total for event in on_device)) / 1e3 / _LEAST_CALLS, 4)
