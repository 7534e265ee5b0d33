"""A sweep's job: a model run eagerly and compiled, at two sizes, with the results compared."""

from __future__ import annotations

from pathlib import Path

from shapediag_proto.v1 import service_pb2 as pb
from shapediag_proto.v1 import sweep_pb2, trace_pb2
from shapediag_server.worker import launch, scripts
from shapediag_server.worker.recording import DeferredRecording


def check_model(spec: pb.JobSpec, scratch: Path, recording: DeferredRecording) -> None:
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
            if attempt.mismatch and not attempt.eager_varies:
                recording.stop()
                reach("done")
                recording.append(trace_pb2.Record(check=comparison.cause(scratch)))
        if checks.time and not attempt.mismatch:
            # The static compile is no part of what is being diagnosed, and the recorder takes time.
            recording.stop()
            reach("time")
            attempt.timings.extend(timing.measure(function, call, options))
        if checks.count_breaks and not attempt.mismatch:
            recording.stop()
            reach("done")
            if (count := breaks.count_breaks(call, options)) is not None:
                attempt.benchmark_breaks = count
    reach("done")
