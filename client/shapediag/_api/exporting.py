"""From the arguments of `export` to a job's task, and from its answer to files."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from shapediag._api.outputs import refuse_existing, require_writable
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
    require_writable(output)
    script = output.with_name(f"{output.stem}_export.py")
    if (own := spec.script or spec.attribute.file) and os.path.realpath(own) == os.path.realpath(script):
        raise Error(f"the export's script would replace {own}, which is the target; choose another name")
    refuse_existing([output, script], force)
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
        refuse_existing(places.values(), force)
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
