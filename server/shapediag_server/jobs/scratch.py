"""The temporary folder of a worker or a job."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import tempfile
from pathlib import Path


def make_scratch(inside: Path | None = None) -> Path:
    return Path(tempfile.mkdtemp(prefix="shapediag-", dir=inside)).resolve()


def remove_scratch(scratch: Path) -> None:
    """overlayfs, and the program itself, leave folders that their owner may not enter."""
    for parent, names, _ in os.walk(scratch):
        for folder in (os.path.join(parent, name) for name in names):
            if not os.path.islink(folder):
                with contextlib.suppress(OSError):
                    os.chmod(folder, stat.S_IRWXU)
    shutil.rmtree(scratch, ignore_errors=True)
