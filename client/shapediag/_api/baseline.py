"""Baseline files: JSON with one condition a line, so that a change reads well in review."""

from __future__ import annotations

import json
import os
from pathlib import Path

from shapediag_proto.errors import Error
from shapediag_proto.v1.diff_pb2 import Baseline

_FORMAT_KEY, _FORMAT = "shapediag_baseline", 1


def read_baseline(path: str | os.PathLike[str]) -> Baseline:
    from google.protobuf import json_format

    try:
        # From bytes, json finds the encoding and skips a byte order mark.
        document = json.loads(Path(path).read_bytes())
        version = document.pop(_FORMAT_KEY, None) if isinstance(document, dict) else None
        if version is None:
            raise ValueError(f'it has no "{_FORMAT_KEY}"')
        if version != _FORMAT:
            found = json.dumps(version)[:40]
            raise Error(
                f"{os.fspath(path)} is a baseline of format {found}; this shapediag reads format {_FORMAT}"
            )
        return json_format.ParseDict(document, Baseline())
    except OSError as error:
        raise Error.from_os(f"read {os.fspath(path)}", error) from None
    except (ValueError, TypeError, RecursionError, json_format.ParseError) as error:
        raise Error(f"{os.fspath(path)} is not a baseline: {str(error).splitlines()[0]}") from None


def write_baseline(path: str | os.PathLike[str], baseline: Baseline) -> None:
    from google.protobuf import json_format

    document = {_FORMAT_KEY: _FORMAT, **json_format.MessageToDict(baseline, preserving_proto_field_name=True)}
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes((json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode())
    except OSError as error:
        raise Error.from_os(f"write {os.fspath(path)}", error) from None
