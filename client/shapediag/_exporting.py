"""From the arguments of `export` to a job's task, and from its answer to files."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from shapediag.backends import Backend
from shapediag_proto.errors import Error
from shapediag_proto.parameters import parse_parameter
from shapediag_proto.v1 import export_pb2
from shapediag_proto.v1 import service_pb2 as pb

SizeRanges = Mapping[str, range] | Iterable[str]


def ask_for_export(
    spec: pb.JobSpec,
    path: str | os.PathLike[str],
    module: str | None,
    ranges: SizeRanges,
    static: Sequence[str],
    force: bool,
) -> None:
    if isinstance(ranges, str) or isinstance(static, str):
        raise TypeError("ranges and static take a list, not a single value")
    output = Path(path)
    if output.suffix not in (".pt2", ".onnx"):
        raise Error(f"cannot export to {output}; name a file that ends in .pt2 or .onnx")
    if not os.path.isdir(output.parent):
        raise Error(f"cannot write {output}: there is no folder {output.parent}", "NOT_FOUND")
    if not os.access(output.parent, os.W_OK):
        raise Error(f"cannot write {output}: permission denied", "PERMISSION_DENIED")
    script = output.with_name(f"{output.stem}_export.py")
    if (own := spec.script or spec.attribute.file) and os.path.realpath(own) == os.path.realpath(script):
        raise Error(f"the export's script would replace {own}, which is the target; choose another name")
    _refuse_existing([output, script], force)
    if isinstance(ranges, Mapping):
        ranges = [f"{name}={each.start}..{each.stop - 1}:{each.step}" for name, each in ranges.items()]
    try:
        spec.export.CopyFrom(
            pb.ExportTask(
                output=os.path.relpath(output),
                module=module,
                ranges=map(parse_parameter, ranges),
                static=static,
            )
        )
    except ValueError:
        raise Error("the names of the file, the module and the sizes must be valid Unicode") from None


def fetch_export(
    backend: Backend, job: pb.Job, path: str | os.PathLike[str], force: bool
) -> export_pb2.Export:
    """No file is replaced before all have arrived. The answer then has their paths."""
    answer, folder = job.export, Path(path).parent
    places = {name: folder / os.path.basename(name) for name in answer.files}
    partial = {name: folder / f".shapediag-{os.urandom(4).hex()}" for name in places}
    try:
        for chunk in (
            backend.stream("DownloadExport", pb.JobRef(id=job.id), export_pb2.FileChunk) if places else ()
        ):
            with partial[chunk.name].open("ab") as file:
                file.write(chunk.data)
        _refuse_existing(places.values(), force)
        for name, place in places.items():
            partial[name].replace(os.path.realpath(place))
    except OSError as error:
        raise Error.from_os(f"write {path}", error) from None
    finally:
        for each in partial.values():
            with contextlib.suppress(OSError):
                each.unlink()
    answer.files[:] = map(str, places.values())
    return answer


def _refuse_existing(paths: Iterable[Path], force: bool) -> None:
    for path in paths:
        if os.path.isdir(path):
            raise Error(f"cannot write {path}: it is a folder")
        if os.path.lexists(path) and not force:
            raise Error(f"{path} exists; --force replaces it", "ALREADY_EXISTS")
