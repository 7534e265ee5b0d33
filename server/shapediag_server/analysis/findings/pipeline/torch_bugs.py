"""Which failures torch does not mean to give."""

from __future__ import annotations

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis.findings.diagnosis import Diagnosis, TorchsBug
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.errors.failures import Failure

PROBABLY = TorchsBug(
    "eager mode accepts this code and torch fails inside itself, so it is probably a bug in torch"
)

# By kind. In the other mechanisms, the program asks for what torch has said that it cannot do.
_MECHANISMS = {
    "unknown_symbol": ("scalar_input", "unbound_data", "unbound_in_generated_code", "unbound"),
    "symbolic_unsupported": ("operator", "dynamic_only", "inside_inductor"),
    "unknown": ("unexplained", "dynamic_only"),
    "not_shape": ("static_too", "other"),
}
# The types with which torch refuses a program on purpose.
_REFUSALS = (
    "Unsupported",
    "UserError",
    "NotImplementedError",
    "UncapturedHigherOrderOpError",
    "TypeError",
    "ValueError",
)
_OWN_OPERATORS = ("", "aten", "prims", "torch", "Tensor")


def fails_inside_torch(failure: Failure, diagnosis: Diagnosis) -> bool:
    """That makes it probably torch's bug, if eager mode accepts the call."""
    if diagnosis.mechanism not in _MECHANISMS.get(diagnosis.kind, ()) or not (
        failure.in_compile or failure.in_graph
    ):
        return False
    if diagnosis.mechanism == "inside_inductor":
        return True
    if failure.says("not_shape") or (
        failure.type in _REFUSALS and failure.event.phase in ("dynamo", "export")
    ):
        return False
    return not _runs_users_code(failure)


def is_in_kernel_or_backend(failure: Failure) -> bool:
    """Whether it came from one that is not torch's."""
    namespace, dot, _ = failure.operator_name.replace("::", ".").partition(".")
    is_custom = bool(failure.trace.operator(failure.event.operator).schema)
    return failure.event.phase == "backend" or is_custom or bool(dot and namespace not in _OWN_OPERATORS)


def _runs_users_code(failure: Failure) -> bool:
    trace = failure.trace
    owners = [trace.file(frame.file).owner for frame in trace.stack(failure.root.traceback)]
    if is_in_kernel_or_backend(failure):
        return True
    if trace.compile(failure.event.compile).entry != "compile":
        return bool(owners) and owners[0] in places.OUTSIDE_TORCH and not failure.operator_name
    # Dynamo runs none of the code that it traces, so a frame of the user's below one of torch's is such code.
    outermost = max((at for at, each in enumerate(owners) if each == pb.SourceFile.TORCH), default=0)
    return any(each in places.OUTSIDE_TORCH for each in owners[:outermost])
