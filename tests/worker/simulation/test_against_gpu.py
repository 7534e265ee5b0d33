"""The simulation against a real GPU. `make test-cuda` runs these."""

import pytest

from shapediag_server.worker.simulation.devices import DEVICES
from tests.worker.simulation.comparison import PROGRAMS, differences, report_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def gpu():
    import torch

    if not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch.cuda.get_device_properties(0)


@pytest.mark.parametrize("program", sorted(PROGRAMS.glob("*.py")), ids=lambda path: path.stem)
def test_simulated_guards_are_the_real_ones(gpu, program):
    name = "h100" if gpu.major >= 9 else "a100"
    real, simulated = report_of(program), report_of(program, name)

    assert (real.origin, real.device, list(real.gaps)) == ("recorded", gpu.name, [])
    assert {"cuda", "triton"} <= set(real.versions)
    assert any(compiled.kernels for compiled in real.compiles)
    assert simulated.complete, simulated.gaps
    same_size = gpu.multi_processor_count == DEVICES[name].multi_processor_count
    assert differences(real, simulated, exact_splits=same_size) == []


def test_running_out_of_gpu_memory_is_its_own_finding(gpu, tmp_path):
    import torch

    from shapediag_proto.tracefile import Trace
    from shapediag_server.analysis import diagnose
    from shapediag_server.probe import Recorder

    recorder = Recorder(tmp_path / "trace")
    recorder.start()
    with pytest.raises(torch.OutOfMemoryError) as raised:
        torch.compile(lambda x: x.repeat(gpu.total_memory) + 1)(torch.ones(2, device="cuda"))
    recorder.stop(raised.value)

    assert diagnose(Trace.open(tmp_path / "trace")).findings[0].mechanism == "out_of_memory"
