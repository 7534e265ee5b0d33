"""Pure functions of a trace. Nothing here reads a file, or imports torch or sympy."""

from shapediag_proto.tracefile import Trace
from shapediag_proto.v1 import report_pb2
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.queries import QueryError
from shapediag_server.analysis.queries.report import outline, report

__all__ = ["Program", "QueryError", "diagnose", "outline", "why"]


def diagnose(trace: Trace) -> report_pb2.Report:
    """The result is kept with the trace, so do not change it."""
    return Program.of(trace).view(report)


def why(trace: Trace, subject: str) -> report_pb2.Provenance:
    from shapediag_server.analysis.queries.why import provenance

    return provenance(Program.of(trace), subject)
