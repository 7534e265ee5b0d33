"""Recording leaves the Triton code that Inductor generates as it is."""

import os
import subprocess
import sys

import pytest

from tests.worker.simulation.comparison import PROGRAMS

GENERATE = """\
import runpy, sys
from shapediag_server.worker.simulation.startup import Simulation
simulation = Simulation("h100", sys.exit)
from shapediag_server.probe import Recorder
recorder = Recorder("unchanged.sdtrace")
if sys.argv[1] == "recorded":
    recorder.start()
simulation.start(recorder)
from torch._inductor.graph import GraphLowering
GraphLowering.save_output_code = print
for program in sys.argv[2:]:
    runpy.run_path(program)
recorder.stop()
"""


@pytest.mark.slow
def test_generated_code_is_the_same_with_and_without_the_recorder(tmp_path):
    programs = [PROGRAMS / f"{name}.py" for name in ("attention_training", "split_sum", "triton_argument")]
    settings = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache"), "PYTHONHASHSEED": "0"}
    plain, recorded = (
        subprocess.check_output([sys.executable, "-c", GENERATE, mode, *programs], cwd=tmp_path, env=settings)
        for mode in ("plain", "recorded")
    )

    assert b"@triton.jit" in plain
    assert plain == recorded
