"""Runs many programs, each in its own process forked from one that has imported torch.

    python -m tests.runner FOLDER [--plain] [--keep-going] PROGRAM...

Each leaves NAME.log, and NAME.sdtrace unless --plain. The parent compiles nothing, so all start alike.
"""

import contextlib
import gc
import importlib
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

ROOT = Path(__file__).parent.parent
SETTINGS = {
    "TORCHINDUCTOR_FX_GRAPH_CACHE": "0",
    "TORCHINDUCTOR_AUTOGRAD_CACHE": "0",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
}

# A first compile imports these, which takes longer than most of the programs do.
_PRELOADED = (
    "torch._dynamo",
    "torch._inductor.compile_fx",
    "torch.export._trace",
    "sympy.tensor.tensor",
    "sympy.physics.units",
    "sympy.sets.setexpr",
    "torch.fx.experimental.validator",
    "shapediag_server.probe.recorder",
)


def run_programs(folder, programs, *options, env=None):
    command = [sys.executable, "-m", "tests.runner", folder, *options, *programs]
    subprocess.run(list(map(str, command)), cwd=ROOT, env=os.environ | SETTINGS | (env or {}), check=True)
    return Path(folder)


def _run(program, folder, plain, keep_going):
    import torch

    from shapediag_server.probe import Recorder

    log = os.open(folder / f"{program.stem}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1)
    os.dup2(log, 2)
    torch.manual_seed(0)
    sys.argv = [str(program)]
    recorder = Recorder(trace := folder / f"{program.stem}.sdtrace")
    if not plain:
        recorder.start()
    failure = None
    try:
        exec(compile(program.read_text(), program, "exec"), {"__name__": "__main__"})
    except Exception as error:
        failure = error.with_traceback(error.__traceback__.tb_next)
    recorder.stop(failure)
    if failure is not None:
        traceback.print_exception(failure)
    sys.stdout.flush()
    if failure is not None and not plain:
        _follow_up(failure, recorder.circumstances, trace, keep_going)


def _follow_up(failure, circumstances, trace, keep_going):
    """In this process, which saves running the program again. These programs are ours, and write nothing."""
    from shapediag_proto.tracefile import append
    from shapediag_proto.v1 import trace_pb2
    from shapediag_server.experiments.retries import retry
    from shapediag_server.worker.experiment.retry import Retrier
    from shapediag_server.worker.failed_call import obstacle

    def passes(how):
        append(trace, trace_pb2.Record(reruns=[row := retrier.retry(how)]))
        return row.outcome == "passed"

    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    with tempfile.TemporaryDirectory() as scratch:
        retrier = Retrier(failure, circumstances, scratch)
        if retrier.failed_call is not None and not obstacle(failure):
            retry(retrier.failed_call, passes, eager=True, keep_going=keep_going)


def preload():
    for name in _PRELOADED:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)


def main():
    preload()
    gc.freeze()
    folder, *programs = (Path(arg).resolve() for arg in sys.argv[1:] if not arg.startswith("--"))
    folder.mkdir(exist_ok=True)
    for program in programs:
        if not os.fork():
            try:
                _run(program, folder, "--plain" in sys.argv, "--keep-going" in sys.argv)
            finally:
                os._exit(0)
        os.wait()


if __name__ == "__main__":
    main()
