"""A worker's life: wait for one order, run it as the interpreter's main program, and exit."""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import NoReturn

from shapediag_proto.v1 import service_pb2 as pb
from shapediag_proto.v1 import trace_pb2
from shapediag_server.worker import children, launch, scripts
from shapediag_server.worker.experiment.process import ExperimentProcess, Order
from shapediag_server.worker.marking import Marker
from shapediag_server.worker.recording import DeferredRecording

_FAILED = SystemExit(1)


def main(scratch_path: str, start_fd: str, preload: str) -> None:
    scratch = Path(scratch_path)
    if preload:
        _preload()
        (scratch / launch.READY).touch()
    with open(int(start_fd), "rb") as start:
        if not start.readline():
            return
    order = json.loads((scratch / launch.ORDER).read_text())
    spec = pb.JobSpec.FromString(bytes.fromhex(order["spec"]))
    (scratch / launch.STARTED).touch()

    def refuse(reason: str) -> NoReturn:
        (scratch / launch.REFUSAL).write_text(reason, encoding="utf-8", errors="replace")
        # This can be reached from inside the target's own `import torch`, where it must not be caught.
        os._exit(2)

    if importlib.util.find_spec("torch") is None:
        refuse(f"torch is not installed for {sys.executable}")
    os.chdir(spec.working_directory)
    sys.path[:0] = spec.import_paths
    header = trace_pb2.Header(target=spec.label, versions={"shapediag": order["version"]})
    header.job.ParseFromString(bytes.fromhex(order["requested"]))
    recording = DeferredRecording(order["trace"], header, refuse, spec.simulate)
    is_experiment = (scratch / launch.EXPERIMENT).exists()
    is_plain = not is_experiment and not (scratch / launch.CHECKS).exists()
    # Exit handlers run last to first, so these come after the target's threads and handlers.
    recording.leave_notes(scratch)
    atexit.register(recording.stop)
    if is_plain:
        Marker.allow(scratch)
    experiment = ExperimentProcess(scratch, recording, is_main=True) if is_experiment else None
    if experiment and experiment.order.purpose == Order.SCRIPTS:
        experiment.serve_scripts(spec)
    marker = Marker(scratch)
    marker.follow_exports()
    children.record_descendants(scratch, spec.simulate, experiment)
    ending: SystemExit | None = None
    try:
        recording.start_when_torch_loads()
        if experiment:
            experiment.begin(spec)
        if (scratch / launch.CHECKS).exists() and not (spec.script or spec.module):
            from shapediag_server.worker.sweep import check_model

            check_model(spec, scratch, recording)
        elif experiment and experiment.order.purpose == Order.COVER:
            experiment.serve_cover(spec)
        elif experiment and experiment.order.purpose == Order.EXPORT and not (spec.script or spec.module):
            experiment.call_model(spec)
        else:
            _run(spec, recording)
    except scripts.Refusal as refusal:
        refuse(str(refusal))
    except SystemExit as leaving:
        if leaving.code not in (None, 0):
            recording.stop(leaving.__context__ or scripts.without_our_frames(leaving))
            if is_plain:
                recording.note_failed_call(scratch)
        ending = leaving
    except BaseException as error:
        scripts.without_our_frames(error)
        marker.print_error(error)
        recording.stop(error)
        if is_plain:
            recording.note_failed_call(scratch)
        ending = _FAILED
    # Outside the handlers, or else every error of a later call would have the program's as its context.
    if experiment:
        experiment.end(None if ending is _FAILED else ending)
    if ending:
        raise ending


def _preload() -> None:
    # Collecting torch's own objects is a third of the time that it takes to load, and most of that to exit.
    gc.disable()
    # A failure here happens again, and is reported, when the job starts.
    with contextlib.suppress(Exception):
        import torch._dynamo  # noqa: F401

        from shapediag_server import probe

        probe.check_hooks()
    gc.freeze()
    gc.enable()


def _run(spec: pb.JobSpec, recording: DeferredRecording) -> None:
    if spec.script or spec.module:
        if spec.model.device:
            from shapediag_server.worker.models import find_device

            find_device(spec.model.device)
            raise scripts.Refusal("--device applies to models; a script chooses its own device")
        if spec.script:
            scripts.run_script(spec.script, spec.args, recording.note_source)
        else:
            scripts.run_module(spec.module, spec.args)
        return
    # The user's module comes first, so that it can configure torch before torch loads.
    found = scripts.find_attribute(spec.attribute, spec.args) if spec.HasField("attribute") else None

    from shapediag_server.worker.models import run_model

    run_model(spec, found)
