"""Runs many programs, each in its own process forked from one that has imported torch.

Each leaves NAME.log, and NAME.sdtrace unless --plain. The parent compiles nothing, so all start alike.
"""

import atexit
import contextlib
import functools
import gc
import importlib
import json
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
    "torch._dynamo.repro.after_dynamo",
    "torch._inductor.compiler_bisector",
    "torch._subclasses.schema_check_mode",
    "shapediag_server.probe.recorder",
    "shapediag_server.probe.observers",
    "shapediag_server.worker.experiment.retry",
)


_ENVIRONMENT = os.environ | SETTINGS


@functools.cache
def _parent(variables):
    """One for each set of environment variables, since torch reads those as it is imported."""
    process = subprocess.Popen(
        [sys.executable, "-m", "tests.runner"],
        cwd=ROOT,
        env=_ENVIRONMENT | dict(variables),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(process.communicate)
    return process


def run_programs(folder, programs, *options, env=None):
    """Returns the folder. The options are --plain and --keep-going."""
    parent = _parent(tuple((env or {}).items()))
    for program in programs:
        order = [str(Path(program).resolve()), str(Path(folder).resolve()), options]
        print(json.dumps(order), file=parent.stdin, flush=True)
        assert parent.stdout.readline() == "done\n"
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
    from shapediag_server.torchtext.messages.classify import classify

    for name in _PRELOADED:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    # Its patterns are compiled when they are first used.
    classify("RuntimeError: unknown")


def main():
    preload()
    gc.freeze()
    for line in sys.stdin:
        program, folder, options = json.loads(line)
        os.makedirs(folder, exist_ok=True)
        if not os.fork():
            try:
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                _run(Path(program), Path(folder), "--plain" in options, "--keep-going" in options)
            finally:
                os._exit(0)
        os.wait()
        print("done", flush=True)


if __name__ == "__main__":
    main()
