import shutil
from pathlib import Path

import pytest


@pytest.fixture
def models(workdir):
    return Path(shutil.copy(Path(__file__).with_name("models.py"), workdir))
