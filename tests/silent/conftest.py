import functools

import pytest

from shapediag_proto.tracefile import Trace
from tests.runner import run_programs
from tests.silent.marks import PROGRAMS

# These need a GPU, an optional package, or a worker of their own.
_APART = ("cuda_graphs_", "onnx_", "edited_")


@pytest.fixture(scope="session")
def silent_trace(tmp_path_factory):
    """The trace of one of the programs, by name."""
    every = [path for path in sorted(PROGRAMS.glob("*.py")) if not path.name.startswith(_APART)]
    folder = run_programs(tmp_path_factory.mktemp("silent"), every)
    return functools.cache(lambda name: Trace.open(folder / f"{name}.sdtrace"))
