"""The fixes that a trace holds."""

from __future__ import annotations

import contextlib

from google.protobuf.message import DecodeError

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import repair_pb2


def verified_fixes(trace: Trace) -> list[repair_pb2.Fix]:
    found = []
    for each in trace.record.fixes:
        with contextlib.suppress(DecodeError):
            found.append(repair_pb2.Fix.FromString(each))
    return [each for each in found if each.verification.verdict == "verified"]
