"""A sweep's job: a model run eagerly and compiled, at two sizes, with the results compared."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from shapediag_proto.v1 import service_pb2 as pb
from shapediag_proto.v1 import sweep_pb2
from shapediag_server.worker import launch, scripts


def check_model(spec: pb.JobSpec, scratch: Path, stop_recording: Callable[[], None]) -> None:
    checks = sweep_pb2.Checks.FromString((scratch / launch.CHECKS).read_bytes())
    attempt = sweep_pb2.Attempt()

    def reach(stage: str) -> None:
        # On disk at each stage, since the process may be killed in the next.
        attempt.stage = stage
        launch.publish(scratch / launch.ATTEMPT, attempt.SerializeToString())

    reach("build")
    # The user's module comes first, so that it can configure torch before torch loads.
    found = scripts.find_attribute(spec.attribute, spec.args) if spec.HasField("attribute") else None

    import torch

    from shapediag_server.worker import models
    from shapediag_server.worker.sweep import accuracy, breaks, timing

    options = spec.model
    reach("setup")
    models.check_options(options)
    reach("build")
    call = models.build_call(spec, found)
    with torch.set_grad_enabled(options.training):
        with accuracy.exact_arithmetic(options.device):
            reach("eager")
            comparison = accuracy.Comparison(call, options, attempt)
            reach("compiled")
            function = models.compiled(call, options)
            comparison.judge(function)
        if checks.time and not attempt.mismatch:
            # The static compile is no part of what is being diagnosed, and the recorder takes time.
            stop_recording()
            reach("time")
            attempt.timings.extend(timing.measure(function, call, options))
        if checks.count_breaks and not attempt.mismatch:
            stop_recording()
            reach("done")
            if (count := breaks.count_breaks(call, options)) is not None:
                attempt.benchmark_breaks = count
    reach("done")
