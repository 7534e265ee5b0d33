"""Empty compile caches for each job, since a cache hit hides where a guard came from.

One thing is carried from job to job: the test programs by which Inductor finds the CPU's vector
instructions. They take seconds to build, hold nothing of the user's, and are named by a hash of
the compiler and the torch version.
"""

from __future__ import annotations

import contextlib
import getpass
import os
import shutil
import tempfile
from pathlib import Path

_ISA_CHECK_MARK = b"_chk_kernel"


def environment(cache: Path) -> dict[str, str]:
    return {
        "TORCHINDUCTOR_CACHE_DIR": str(cache),
        "TRITON_CACHE_DIR": str(cache / "triton"),
        "TORCHINDUCTOR_FX_GRAPH_REMOTE_CACHE": "0",
        "TORCHINDUCTOR_AUTOGRAD_REMOTE_CACHE": "0",
        "TORCH_DYNAMO_AUTOMATIC_DYNAMIC_REMOTE_PGO": "0",
    }


def isa_checks() -> Path:
    """Where they are kept: in the folder that Inductor itself would have put them in, so that no other changes."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = f"uid_{os.getuid()}"
    return Path(tempfile.gettempdir(), f"torchinductor_{user.replace('/', '_')}", "shapediag-isa-checks")


def prepare(cache: Path, kept: Path) -> None:
    with contextlib.suppress(OSError):
        # They are loaded as libraries, so another user's will not do.
        if kept.stat().st_uid == os.getuid():
            shutil.copytree(kept, cache, ignore=shutil.ignore_patterns("*.partial"), dirs_exist_ok=True)


def share(source: Path, target: Path) -> None:
    """Give a run's caches to one that repeats it. An entry that the target has already stays."""
    for folder, _, names in os.walk(source):
        (place := target / os.path.relpath(folder, source)).mkdir(parents=True, exist_ok=True)
        for name in names:
            with contextlib.suppress(OSError):
                os.link(os.path.join(folder, name), place / name)


def keep_isa_checks(cache: Path, kept: Path) -> None:
    """Call this only once the program has ended by itself: a killed compiler leaves half a library behind."""
    with contextlib.suppress(OSError):
        for source in cache.glob("??/*.cpp"):
            if _ISA_CHECK_MARK not in source.read_bytes():
                continue
            folder = kept / source.parent.name
            folder.mkdir(parents=True, exist_ok=True)
            for file in source.parent.glob(f"{source.name.partition('.')[0]}.*"):
                if not (folder / file.name).exists():
                    partial = folder / f"{os.getpid()}.partial"
                    shutil.copy(file, partial)
                    partial.replace(folder / file.name)
