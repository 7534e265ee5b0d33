"""From the arguments of `fix` and `verify` to a job's task."""

from __future__ import annotations

import os
from pathlib import Path

from shapediag._patch.revisions import changes_since, top_level
from shapediag_proto.errors import Error
from shapediag_proto.v1 import service_pb2 as pb

_MOST_TRIALS = 10_000


def ask_for_fix(spec: pb.JobSpec, unsafe: bool, max_trials: int | None) -> None:
    if max_trials is not None and not 0 < max_trials <= _MOST_TRIALS:
        raise Error(f"--max-trials must be from 1 to {_MOST_TRIALS:,}")
    spec.fix.CopyFrom(pb.FixTask(unsafe=unsafe, max_trials=max_trials))


def ask_for_verdict(
    spec: pb.JobSpec, patch: str | os.PathLike[str] | bytes | None, since: str | None, name: str = "the patch"
) -> None:
    """A patch is a path, or the bytes of one that is called `name`."""
    if (patch is None) == (since is None):
        raise Error("name one change to verify: --patch FILE.diff, or --since GIT_REF")
    own = spec.script or spec.attribute.file
    here = Path.cwd()
    folder = Path(os.path.abspath(own)).parent if own else here
    if since is not None:
        spec.verify.files.extend(changes_since(since, folder))
        return
    if not isinstance(patch, bytes):
        name = os.fspath(patch or "")
        try:
            patch = Path(name).read_bytes()
        except OSError as error:
            raise Error.from_os(f"read {name}", error) from None

    from shapediag._patch.patches import changes_of

    spec.verify.files.extend(changes_of(patch, name, list(filter(None, (here, top_level(folder), folder)))))
