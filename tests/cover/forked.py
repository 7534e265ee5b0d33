"""The search of `cover`, on workers that are forked from this process so that torch is imported once.

This process must compile nothing itself.
"""

import contextlib
import gc
import importlib
import itertools
import json
import os
import random
import runpy
import signal
import sys
import tempfile
import textwrap
import traceback
from collections import Counter
from pathlib import Path

from shapediag._specs.covering import cover_spec
from shapediag_proto.parameters import values_of
from shapediag_server.cover.search import Search
from shapediag_server.experiments.experiment import Stopped
from shapediag_server.experiments.launcher import Launcher
from shapediag_server.jobs.process import Exit, WorkerProcess
from tests import runner


def preload():
    os.environ.update(runner.SETTINGS)
    runner.preload()
    importlib.import_module("shapediag_server.worker.main")
    gc.freeze()


def _fork(function, output):
    sys.stdout.flush()
    if not (pid := os.fork()):
        try:
            os.dup2(output, 1)
            os.dup2(output, 2)
            function()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    return pid


class _Worker(WorkerProcess):
    """With no supervisor, and no interpreter of its own."""

    def __init__(self):
        from shapediag_server.worker.main import main

        self.python, self.scratch = sys.executable, Path(tempfile.mkdtemp(prefix="shapediag-"))
        (start, self._start), (output, writer) = os.pipe(), os.pipe()
        self._lifeline, self._status = os.open(os.devnull, os.O_WRONLY), None
        self._pid = _fork(lambda: main(str(self.scratch), str(start), ""), writer)
        os.close(start)
        os.close(writer)
        self.stdout, self.stderr = open(os.devnull, "rb"), open(output, "rb")  # noqa: SIM115

    @property
    def alive(self):
        if self._status is None and (ended := os.waitpid(self._pid, os.WNOHANG))[0]:
            self._status = os.waitstatus_to_exitcode(ended[1])
        return self._status is None

    def end(self):
        if self.alive:
            os.kill(self._pid, signal.SIGKILL)
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return Exit(self._status, "exited")


class _Launcher(Launcher):
    def _new_worker(self, preload):
        return _Worker()


def cover(target, ranges, *, calls=None, options=None, trace=None, stop_in_run=0, **limits):
    """`limits` are those of `Search`. Its time is up when the run `stop_in_run` begins."""
    spec = cover_spec(target, ranges, calls, {"unconfined": True, **(options or {})})

    def check():
        if search.runs == stop_in_run and launcher.started == stop_in_run:
            raise Stopped("it reached its time limit")

    with contextlib.closing(_Launcher(spec, spec, "0", "", check)) as launcher:
        search = Search(spec.cover, launcher, trace or launcher.folder / "trace", **limits)
        return search.run()


def requests(found, count=None):
    """Every request of a Coverage's ranges, or so many at random."""
    names, values = [each.name for each in found.parameters], list(map(values_of, found.parameters))
    generator = random.Random(1)
    drawn = (tuple(map(generator.choice, values)) for _ in range(count or 0))
    return [dict(zip(names, each, strict=True)) for each in (drawn if count else itertools.product(*values))]


def _outcome(request, values):
    import torch

    with torch.compiler.set_stance("fail_on_recompile"), contextlib.suppress(Exception):
        request(**values)
        return "served"
    with torch.compiler.set_stance("force_eager"), contextlib.suppress(Exception):
        request(**values)
        return "recompiled"
    return "refused"


def _in_fork(function):
    """The list that it returns."""
    with tempfile.TemporaryFile() as output:
        os.waitpid(_fork(lambda: print("\n" + json.dumps(function()), flush=True), output.fileno()), 0)
        output.seek(0)
        printed = output.read().decode()
    assert printed.endswith("]\n"), printed
    return json.loads(printed.splitlines()[-1])


def _outcomes(warmed_up, points):
    """How each request fares according to torch alone, in a process that has called `warmed_up`."""

    def replay():
        request = warmed_up()
        return [_outcome(request, each) for each in points]

    return _in_fork(replay)


def recompiling(target, calls, points):
    """Those of the requests that recompile after the calls."""

    def warmed_up():
        path, _, name = target.rpartition(":")
        serve = runpy.run_path(path)[name]
        for each in calls:
            serve(**each)
        return serve

    fared = zip(points, _outcomes(warmed_up, points), strict=True)
    return [point for point, outcome in fared if outcome == "recompiled"]


def compiling(target, calls, points):
    """Those of the requests that add to the target's list `compiled` after the calls, under no stance."""
    path, _, name = target.rpartition(":")

    def replay():
        names, found = runpy.run_path(path), []
        for each in calls:
            names[name](**each)
        for each in points:
            before = len(names["compiled"])
            names[name](**each)
            found += [each] * (len(names["compiled"]) > before)
        return found

    return _in_fork(replay)


def after_pasting(found, prelude, count):
    """How many of so many random requests have each outcome, after the Python that `cover` printed."""

    def warmed_up():
        exec(prelude + found.warm_up, names := {})
        body = textwrap.dedent(found.warm_up.rpartition("]:\n")[2])
        return lambda **values: exec(body, names | values)

    return dict(Counter(_outcomes(warmed_up, requests(found, count)))) if found.warm_up else {}


def plan(found):
    return [dict(each.values) for each in found.calls]
