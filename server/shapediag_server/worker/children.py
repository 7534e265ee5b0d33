"""Records the Python processes that a target starts or forks, such as the ranks of torchrun."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import sys
import sysconfig
from pathlib import Path
from typing import NoReturn

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.worker import launch
from shapediag_server.worker.experiment.process import ExperimentProcess
from shapediag_server.worker.marking import Marker
from shapediag_server.worker.recording import DeferredRecording

_START = """\
try:
    import runpy, sys
    if "shapediag_server.worker.start_child" not in sys.modules:
        runpy.run_path({bootstrap!r})["lend"]({packages!r})
        from shapediag_server.worker.start_child import start_with_torch
        start_with_torch({folder!r}, {simulate!r})
except Exception:
    pass
"""
# Every new interpreter imports this at its start. It then stands aside for any other of its name.
_SITE = """\
import os, sys
sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
{start}
_this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = _this
"""


class _Unrecordable(Exception):
    pass


def _give_up(reason: str) -> NoReturn:
    raise _Unrecordable(reason)


def record_descendants(scratch: Path, simulate: str, experiment: ExperimentProcess | None) -> None:
    folder, site = scratch / launch.CHILDREN, scratch / "site"
    folder.mkdir()
    site.mkdir()
    start = _START.format(
        bootstrap=launch.BOOTSTRAP,
        packages=json.dumps(launch.packages()),
        folder=str(folder),
        simulate=simulate,
    )
    (site / "sitecustomize.py").write_text(_SITE.format(start=start), encoding="utf-8")
    if experiment and experiment.order.confined:
        _hook_site_packages(start)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    _follow_forks(str(folder), experiment)


def _hook_site_packages(start: str) -> None:
    """It also reaches a child that is given another PYTHONPATH. Only a confined process may write there."""
    with contextlib.suppress(OSError):
        Path(sysconfig.get_path("purelib"), "shapediag-children.pth").write_text(
            f"import sys; exec({start!a}, {{}})\n"
        )


def _follow_forks(folder: str, experiment: ExperimentProcess | None) -> None:
    def after_fork() -> None:
        if experiment or "torch" in sys.modules:
            # The parent's simulation is already in place in a fork.
            recording = _recording(folder, "")
            if experiment:
                experiment.continue_in_fork(recording)
            _start(recording, experiment)

    os.register_at_fork(after_in_child=after_fork)


def record_child(folder: str, simulate: str) -> None:
    scratch, recording = Path(folder).parent, _recording(folder, simulate)
    is_experiment = (scratch / launch.EXPERIMENT).exists()
    experiment = ExperimentProcess(scratch, recording, is_main=False) if is_experiment else None
    _start(recording, experiment)
    if experiment:
        experiment.begin()
    _follow_forks(folder, experiment)
    marker = Marker(scratch)
    marker.follow_exports()
    marker.follow_last_error()


def _recording(folder: str, simulate: str) -> DeferredRecording:
    path = os.path.join(folder, f"{os.getpid()}.sdtrace")
    return DeferredRecording(path, pb.Header(target=" ".join(sys.argv[:1])), _give_up, simulate)


def _start(recording: DeferredRecording, experiment: ExperimentProcess | None) -> None:
    def stop() -> None:
        recording.stop(getattr(sys, "last_value", None))
        if experiment:
            experiment.end()

    with contextlib.suppress(_Unrecordable):
        recording.start_when_torch_loads()
        atexit.register(stop)
        if util := sys.modules.get("multiprocessing.util"):
            # A forked Process leaves by os._exit, after running only the finalizers that it made itself.
            util.register_after_fork(recording, lambda _: util.Finalize(None, stop, exitpriority=-1000))
