"""A TORCH_TRACE log as a stream of entries: a line of JSON, and the indented lines of its payload."""

from __future__ import annotations

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any

from shapediag_server.torchtext.messages.tracebacks import Frame

# Graphs and generated code make up most of a log, and are passed over without being parsed.
_WANTED = frozenset(
    {
        "str", "dynamo_start", "describe_tensor", "describe_source", "create_symbol", "create_unbacked_symbol",
        "guard_added", "guard_added_fast", "symbolic_shape_specialization", "dynamo_cpp_guards_str",
        "compilation_metrics", "exported_program", "artifact",
    }
)  # fmt: skip
_ARTIFACTS = frozenset({"recompile_reasons", "dynamo_error", "dynamo_graph_break_reason"})
_ENTRY = re.compile(r"[VIWE]\d{4} [\d:.]{8,18} +\d+ \S{1,1000}\] (?=\{)")
_FIRST_KEY = re.compile(r'\{"(\w+)"')
_MAX_LINE = 16 << 20
_MAX_PAYLOAD = 32 << 20


def integer(value: Any) -> int:
    return value if type(value) is int and 0 <= value < 2**31 else 0


def text(value: Any) -> str:
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


@dataclass
class Entry:
    kind: str
    fields: dict[str, Any]
    # torch's compile id; empty outside torch.compile.
    compile: str
    attempt: int
    rank: int | None
    user_stack: list[Frame]
    stack: list[Frame]
    payload: list[str] = field(default_factory=list)


class Reader:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._paths: dict[int, str] = {}
        self.entries = 0
        self.damaged = 0
        self.cut_short = False

    @property
    def paths(self) -> list[str]:
        return list(self._paths.values())

    def _lines(self) -> Iterator[str]:
        start = self._file.read(2)
        self._file.seek(0)
        raw: Any = gzip.GzipFile(fileobj=self._file) if start == b"\x1f\x8b" else self._file
        encoding = "utf-16" if start in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        lines = io.TextIOWrapper(raw, encoding=encoding, errors="replace")
        try:
            while line := lines.readline(_MAX_LINE):
                yield line.rstrip("\n")
        except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError):
            self.cut_short = True

    def __iter__(self) -> Iterator[Entry]:
        current, room = None, 0
        for line in self._lines():
            if line.startswith("\t"):
                if current is not None and room > 0 and _is_needed(current, line):
                    current.payload.append(line[1:])
                    room -= len(line)
            elif line.strip():
                if current is not None:
                    yield current
                current, room = self._entry(line), _MAX_PAYLOAD
        if current is not None:
            yield current

    def _entry(self, line: str) -> Entry | None:
        prefix = _ENTRY.search(line, 0, 1200)
        key = _FIRST_KEY.match(line, prefix.end()) if prefix else None
        if prefix is None or key is None:
            self.damaged += 1
            return None
        self.entries += 1
        if key[1] not in _WANTED:
            self.damaged += not line.rstrip().endswith("}")
            return None
        try:
            envelope = json.loads(line[prefix.end() :])
        except (ValueError, RecursionError):
            self.damaged += 1
            return None
        kind, body = key[1], envelope.get(key[1])
        if kind == "str" and isinstance(body, list) and len(body) == 2:
            self._paths[integer(body[1])] = text(body[0])
            return None
        if not isinstance(body, dict):
            self.damaged += 1
            return None
        if kind == "artifact" and (kind := text(body.get("name"))) not in _ARTIFACTS:
            return None
        rank = envelope.get("rank")
        user_stack, stack = (self._stack(body.pop(name, None)) for name in ("user_stack", "stack"))
        return Entry(
            kind, body, _compile_id(envelope), integer(envelope.get("attempt")),
            None if rank is None else integer(rank), user_stack, stack,
        )  # fmt: skip

    def _stack(self, frames: Any) -> list[Frame]:
        return [
            Frame(
                self._paths.get(integer(frame.get("filename")), "<unknown file>"),
                integer(frame.get("line")),
                text(frame.get("name")),
                text(frame.get("loc")),
            )
            for frame in (frames if isinstance(frames, list) else ())
            if isinstance(frame, dict)
        ]


def _is_needed(entry: Entry, line: str) -> bool:
    return entry.kind != "exported_program" and (
        entry.kind != "dynamo_cpp_guards_str" or "LAMBDA_GUARD" in line or "TENSOR_MATCH" in line
    )


def _compile_id(envelope: dict[str, Any]) -> str:
    if envelope.get("frame_id") is None:
        return ""
    label = f"{integer(envelope['frame_id'])}/{integer(envelope.get('frame_compile_id'))}"
    autograd = envelope.get("compiled_autograd_id")
    return label if autograd is None else f"!{integer(autograd)}/{label}"
