"""A fix as a diff that `git apply` takes."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from shapediag._patch.revisions import top_level
from shapediag_proto.diffs import git_header, unified
from shapediag_proto.v1 import job_pb2


class Diff(NamedTuple):
    content: bytes
    # Where its paths start, and so where to apply it.
    folder: Path


def diff_of(changes: Sequence[job_pb2.FileChange]) -> Diff:
    """With paths from the working directory, if that holds every file.

    git refuses a path with `..` or through a link. So they otherwise start at the top of the repository,
    as in `git diff`, or with no repository at the nearest folder that holds them all.
    """
    here, paths = Path.cwd(), [Path(os.path.realpath(each.path)) for each in changes]
    common = Path(os.path.commonpath([here, *paths]))
    folder = here if common == here else top_level(common) or common
    parts = []
    for change, path in zip(changes, paths, strict=True):
        name = path.relative_to(folder).as_posix()
        parts += [b"" if folder == here else git_header(change, name), unified(change, name)]
    return Diff(b"".join(parts), folder)
