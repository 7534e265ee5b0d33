import contextlib
import itertools

import pytest
import torch

import shapediag


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """Records a block, with empty caches."""
    folder, numbers = tmp_path_factory.mktemp("unenforced"), itertools.count()

    @contextlib.contextmanager
    def record():
        torch.compiler.reset()
        with (
            torch.compiler.config.patch(force_disable_caches=True),
            shapediag.record(folder / f"{next(numbers)}.sdtrace") as result,
        ):
            yield result

    return record
