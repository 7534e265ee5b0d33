"""Trials as a job makes them, for tests that judge many changes to one program."""

import contextlib

from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.experiments.files import Files
from shapediag_server.experiments.launcher import Launcher
from shapediag_server.experiments.runner import Runner
from shapediag_server.jobs.process import find_python


@contextlib.contextmanager
def trials_of(script, **options):
    """The runner, and the script's run as it is."""
    spec = pb.JobSpec(
        script=str(script), working_directory=str(script.parent), python=find_python(""), **options
    )
    with contextlib.closing(Launcher(spec, spec, "test", "", lambda: None)) as launcher:
        runner = Runner(launcher)
        yield runner, runner.first(Files())
