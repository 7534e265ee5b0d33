import functools

import pytest

import shapediag
from tests import labels
from tests.runner import run_programs


@pytest.fixture(scope="session")
def result_of(tmp_path_factory):
    """The recording of a program in programs/, by name."""
    programs = [label.path for label in labels.programs(labels.TESTS / "exports/programs")]
    folder = run_programs(tmp_path_factory.mktemp("exports"), programs)
    return functools.cache(lambda name: shapediag.load(folder / f"{name}.sdtrace"))
