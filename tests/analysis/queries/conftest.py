import itertools

import pytest
import torch

import shapediag


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """Compiles a function with empty caches, makes each call, and returns the recording with the function."""
    folder, numbers = tmp_path_factory.mktemp("recorded"), itertools.count()

    def record(function, *calls, **options):
        torch.compiler.reset()
        compiled = torch.compile(function, **{"backend": "eager", "dynamic": True} | options)
        with shapediag.record(folder / f"{next(numbers)}.sdtrace") as recording:
            for call in calls:
                compiled(*(call if isinstance(call, tuple) else (call,)))
        recording.compiled = compiled
        return recording

    return record


@pytest.fixture(scope="session")
def cut_short(tmp_path_factory):
    """A copy of a recording that lacks its last bytes, as a killed process leaves one."""

    def cut(recording):
        path = tmp_path_factory.mktemp("cut") / "cut.sdtrace"
        path.write_bytes(recording.path.read_bytes()[:-3])
        return shapediag.load(path)

    return cut
