"""Runs each script in a fork of a process that has loaded torch, so that none sees what another did."""

from __future__ import annotations

import ast
import contextlib
import functools
import gc
import importlib
import json
import os
import re
import select
import shutil
import signal
import sys
import types
from pathlib import Path
from typing import NoReturn

from shapediag_proto.v1 import job_pb2
from shapediag_proto.v1 import reproducing_pb2 as pb
from shapediag_server.worker.experiment.reproducing import plain_run
from shapediag_server.worker.scripts import without_our_frames

Order = pb.ScriptOrder
SCRIPT = "repro.py"


class ScriptRunner:
    def __init__(self, spec: job_pb2.JobSpec, scratch: Path) -> None:
        self._spec, self._folder, self._result = spec, scratch / "script", scratch / "result"
        self._environment = dict(os.environ)
        # The usual check starts CUDA's driver, after which no fork can use it.
        os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
        # A hit hides where a guard came from, and no key holds the code of a fake kernel.
        os.environ.update(TORCHINDUCTOR_FX_GRAPH_CACHE="0", TORCHINDUCTOR_AUTOGRAD_CACHE="0")
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        gc.disable()
        # A failure here happens again in the first script.
        with contextlib.suppress(Exception):
            self._warm_up()

    def answer(self, order: pb.ScriptOrder) -> pb.ScriptOutcome:
        if order.words:
            return pb.ScriptOutcome(words=_torch_strings().intersection(order.words))
        for name in order.libraries:
            with contextlib.suppress(Exception):
                importlib.import_module(name)
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(exist_ok=True)
        self._result.unlink(missing_ok=True)
        (self._folder / SCRIPT).write_text(order.text, encoding="utf-8")
        gc.freeze()
        ended, running = os.pipe()
        if not (child := os.fork()):
            self._run(order, running)
        os.close(running)
        is_late = not select.select([ended], [], [], order.seconds)[0]
        os.close(ended)
        # With whatever it has started.
        with contextlib.suppress(OSError):
            os.killpg(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with contextlib.suppress(OSError, ValueError):
            found = json.loads(self._result.read_text(encoding="utf-8"))
            found["values"] = {int(position): code for position, code in found.get("values", {}).items()}
            return pb.ScriptOutcome(**found)
        if is_late:
            return pb.ScriptOutcome(status="timeout")
        return pb.ScriptOutcome(status="crashed", type=signal.Signals(-status).name if status < 0 else "exit")

    def _warm_up(self) -> None:
        """torch loads and builds much at its first compile and export."""
        import torch
        import torch._inductor.compile_fx

        from shapediag_server.probe import Recorder
        from shapediag_server.worker.experiment.reproducing import eager_runs  # noqa: F401

        recorder = Recorder(self._result)
        recorder.start()
        # Dynamo would start CUDA.
        if not torch.cuda.is_available():
            model, example = torch.nn.Sequential(torch.nn.ReLU()), (torch.ones(2, 3),)
            torch.compile(lambda x: x.sum(0) + 1, backend="aot_eager", dynamic=True)(*example)
            torch.export.export(model, example, dynamic_shapes=({0: torch.export.Dim("size")},)).module()
            torch._dynamo.reset()
        recorder.stop()

    def _run(self, order: pb.ScriptOrder, running: int) -> NoReturn:
        try:
            os.setpgid(0, 0)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            os.chdir(self._spec.working_directory if order.as_target else self._folder)
            script = str(self._folder / SCRIPT)
            if order.way == Order.PLAIN:
                os.set_inheritable(running, True)
                words = [sys.executable, plain_run.__file__, SCRIPT, str(self._result)]
                os.execve(sys.executable, words, self._environment)
            found = self._execute(order, script)
            self._result.write_text(json.dumps(found), encoding="utf-8")
        finally:
            os._exit(0)

    def _execute(self, order: pb.ScriptOrder, script: str) -> dict[str, object]:
        from shapediag_server.probe import Recorder
        from shapediag_server.worker.experiment.reproducing import eager_runs

        gc.enable()
        module = sys.modules["__main__"] = types.ModuleType("__main__")
        module.__file__ = (
            os.path.abspath(self._spec.script) if order.as_target and self._spec.script else script
        )
        sys.argv = [module.__file__, *(self._spec.args if order.as_target else ())]
        tree, values, recorder, raised = (
            ast.parse(order.text),
            eager_runs.Values(),
            Recorder(order.trace),
            None,
        )
        if order.way == Order.RECORDED:
            recorder.start()
            recorder.note_source(script, order.text.encode())
        else:
            eager_runs.stop_compiling()
        try:
            tree = values.noting(tree) if order.way == Order.VALUES else tree
            exec(compile(tree, script, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            raised = without_our_frames(error) if getattr(error, "code", 1) else None
        recorder.stop(raised)
        return plain_run.outcome(raised) | {"values": values.found}


@functools.cache
def _torch_strings() -> set[str]:
    """Every short string without a space in its source."""
    root, quoted = (
        Path(str(sys.modules["torch"].__file__)).parent,
        re.compile(rb"""["']([\w.:-]{1,48})["']"""),
    )
    files = (each for each in root.rglob("*.py") if "testing" not in each.relative_to(root).parts)
    return {word.decode() for each in files for word in quoted.findall(each.read_bytes())}
