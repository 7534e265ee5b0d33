"""Programs that torch.export.save wrote. Only their JSON is read: nothing is unpickled, and nothing runs."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path
from typing import BinaryIO

from shapediag_proto.tracefile import Trace, TraceFormatError
from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.importers.rows import Rows
from shapediag_server.importers.saved.archive import read_programs
from shapediag_server.importers.saved.facts import add_program


def open_saved(path: Path) -> Trace:
    """As the trace of an export that gave each of its programs. Raises OSError or TraceFormatError."""
    rows = Rows()
    rows.record.MergeFrom(
        pb.Record(header=pb.Header(target=path.name, origin="saved"), end=pb.End(outcome="ok"))
    )
    with path.open("rb") as file:
        _add_programs(rows, file)
    return Trace(rows.record)


def _add_programs(rows: Rows, file: BinaryIO) -> None:
    try:
        with zipfile.ZipFile(file) as archive:
            for program in read_programs(archive):
                add_program(rows, program)
    except TraceFormatError:
        raise
    # A damaged offset makes zipfile seek before the start of the file, which is an OSError.
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError) as error:
        raise TraceFormatError(
            f"an archive that cannot be read; it may be cut short or damaged ({error})"
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise TraceFormatError(
            f"a saved program that is damaged, or of an unknown schema: {error!r}"
        ) from None
