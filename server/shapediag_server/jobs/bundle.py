"""A remote client's source files: checked, rebuilt under a private root, and renamed back."""

from __future__ import annotations

import posixpath
from pathlib import Path

from google.protobuf.message import Message

from shapediag_proto.errors import Error
from shapediag_proto.tracefile import Trace, encode
from shapediag_proto.v1 import service_pb2 as pb


def check(spec: pb.JobSpec, limits: pb.Limits) -> None:
    size = sum(len(file.content) for file in spec.files) + spec.verify.ByteSize()
    if limits.bundle_bytes and size > limits.bundle_bytes:
        message = f"the source files have {size:,} bytes, and the limit is {limits.bundle_bytes:,}"
        raise Error(message, "RESOURCE_EXHAUSTED")
    if limits.bundle_files and len(spec.files) > limits.bundle_files:
        message = f"there are {len(spec.files):,} source files, and the limit is {limits.bundle_files:,}"
        raise Error(message, "RESOURCE_EXHAUSTED")
    for file in spec.files:
        if "\0" in file.path or any(part in ("", ".", "..") for part in file.path.split("/")):
            raise Error(f"the source path {file.path[:200]!r} must be relative, with no '.' or '..' in it")
    if any("\0" in path for path in (spec.working_directory, *spec.import_paths)):
        raise Error("a directory's name holds a null character")
    sent = {f"/{file.path}" for file in spec.files}
    if path := spec.script or spec.attribute.file:
        absolute = _absolute(spec, path)
        if not sent & {absolute, f"{absolute}/__main__.py"}:
            raise Error(f"{path[:200]} is not among the source files that were sent")


def _absolute(spec: pb.JobSpec, path: str) -> str:
    # Normalising from "/" drops any ".." that would climb above it.
    return "/" + posixpath.normpath(posixpath.join("/", spec.working_directory, path)).lstrip("/")


def unpack(spec: pb.JobSpec, root: Path) -> None:
    """Write the files under `root`, and point the spec's paths there."""
    directory = _absolute(spec, ".")

    def inside(path: str) -> str:
        absolute = _absolute(spec, path)
        return f"{root}{absolute}" if posixpath.isabs(path) else posixpath.relpath(absolute, directory)

    Path(f"{root}{directory}").mkdir(parents=True)
    for file in spec.files:
        (root / file.path).parent.mkdir(parents=True, exist_ok=True)
        (root / file.path).write_bytes(file.content)
    if spec.script:
        spec.script = inside(spec.script)
    elif spec.attribute.file:
        spec.attribute.file = inside(spec.attribute.file)
    elif spec.zoo.is_folder:
        spec.zoo.name = inside(spec.zoo.name)
    spec.import_paths[:] = [inside(_absolute(spec, path)) for path in spec.import_paths]
    sent = {f"/{file.path}" for file in spec.files}
    spec.args[:] = [inside(argument) if argument in sent else argument for argument in spec.args]
    for change in spec.verify.files:
        change.path = inside(change.path)
    spec.working_directory = f"{root}{directory}"
    del spec.files[:]


def restore_paths(path: Path, root: str) -> None:
    """Rewrite a finished trace so that it names the client's files."""
    if root.encode() not in path.read_bytes():
        return
    rewritten = path.with_suffix(".partial")
    strip_root(record := Trace.open(path).record, root)
    rewritten.write_bytes(encode(record))
    rewritten.replace(path)


def strip_root(whole: Message, root: str) -> None:
    pending = [whole]
    while pending:
        message = pending.pop()
        if root.encode() not in message.SerializeToString():
            continue
        for field, value in message.ListFields():
            if isinstance(value, str):
                setattr(message, field.name, value.replace(root, "") or "/")
            elif isinstance(value, Message):
                pending.append(value)
            elif field.message_type is not None and not field.message_type.GetOptions().map_entry:
                pending.extend(value)
            elif field.type == field.TYPE_STRING:
                value[:] = [each.replace(root, "") for each in value]
