import functools
from pathlib import Path

import pytest

import shapediag

_PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture(scope="session")
def result_of(trace_file):
    """The recording of a program in programs/, by name."""
    return functools.cache(lambda name: shapediag.load(trace_file(_PROGRAMS / f"{name}.py")))
