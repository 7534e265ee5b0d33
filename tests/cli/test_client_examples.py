import subprocess
import sys

import pytest

from tests.harness import ROOT


@pytest.mark.slow
def test_the_example_tests_pass(workdir):
    example = ROOT / "examples/test_with_client.py"

    run = subprocess.run([sys.executable, "-m", "pytest", "-q", example], capture_output=True, text=True)

    assert run.returncode == 0, run.stdout
    assert "3 passed" in run.stdout


@pytest.mark.slow
def test_the_remote_client_explains_its_default_target(serve):
    command = [sys.executable, ROOT / "examples/remote_client.py", serve().address]

    run = subprocess.run(command, capture_output=True, text=True)

    assert run.returncode == 0, run.stderr
    assert f"division_by_zero at {ROOT / 'examples/modulo_by_zero.py'}:" in run.stdout
