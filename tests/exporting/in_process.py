"""Exports with the worker's side in this process, which spares each test the time that torch takes to load."""

import logging
import math
import runpy
import warnings

import pytest
import torch

from shapediag_proto.errors import Error
from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_proto.v1 import job_pb2
from shapediag_server.exporting import answers, choices, deriving
from shapediag_server.exporting.script import Script
from shapediag_server.exporting.search import Search
from shapediag_server.exporting.session import Session
from shapediag_server.worker.experiment.exporting.exporter import Exporter
from shapediag_server.worker.experiment.exporting.module_calls import ModuleWatcher


class _Here(Session):
    def __init__(self, spec, program, folder):
        watcher = ModuleWatcher(spec, pytest.fail)
        try:
            program()
        finally:
            watcher.stop()
        self._exporter, self._probed = Exporter(watcher, folder), {}
        self.calls = self.ask(pb.ExportRequest(describe=True)).described
        if self.calls.error:
            raise Error(self.calls.error)

    def ask(self, request, seconds=None):
        return self._exporter.answer(request)


def exported(program, folder, output="out.pt2", deadline=math.inf, **task):
    """The answer for the module that `program` calls, what `load` returns, and the script's text."""
    spec = job_pb2.JobSpec(script="main.py", working_directory=str(folder), export={"output": output, **task})
    try:
        with warnings.catch_warnings():
            session = _Here(spec, program, folder)
            choices.narrow(spaces := list(deriving.spaces_of(session)), spec.export, session)
            script = Script(spec, session.calls, is_wrapped=len(spaces) > 1)
            (search := Search(session, session, script, folder, lambda _: None, deadline)).run(spaces)
    finally:
        logging.disable(logging.NOTSET)
        torch.compiler.set_stance("default")
    (path := folder / "out_export.py").write_text(text := script.text(search.parts))
    return (
        answers.exported(search.parts, script.is_onnx),
        runpy.run_path(path)["load"](str(search.saved)),
        text,
    )


def module_of(forward, **parts):
    made = type("Net", (torch.nn.Module,), {"forward": forward})()
    for name, part in parts.items():
        setattr(made, name, part)
    return made.eval()
