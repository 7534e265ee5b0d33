"""The inside of a `cover` job: load the target once, then make the requests that the engine orders."""

from __future__ import annotations

import time
from pathlib import Path
from typing import NoReturn

from shapediag_proto.v1 import job_pb2
from shapediag_proto.v1 import probing_pb2 as pb
from shapediag_server.worker import launch, scripts
from shapediag_server.worker.recording import DeferredRecording

_POLL_SECONDS = 0.005


def answer_orders(spec: job_pb2.JobSpec, scratch: Path, recording: DeferredRecording) -> NoReturn:
    """The engine ends it."""
    # The user's module comes first, so that it can configure torch before torch loads.
    found = scripts.find_attribute(spec.attribute, spec.args) if spec.HasField("attribute") else None

    from shapediag_server.worker.experiment.cover.probing import Prober
    from shapediag_server.worker.experiment.cover.targets import target_of

    prober = Prober(target_of(spec, found), spec.cover)
    reply, asked = prober.greeting, scratch / launch.REQUEST
    while True:
        launch.publish(scratch / launch.REPLY, reply.SerializeToString())
        while not asked.exists():
            time.sleep(_POLL_SECONDS)
        order = pb.ProbeOrder.FromString(asked.read_bytes())
        asked.unlink()
        if order.mode == "finish":
            recording.stop()
        reply = prober.answer(order)
