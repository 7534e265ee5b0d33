"""The ways in which a call that failed is made again, each chosen from how the last one went."""

from __future__ import annotations

from collections.abc import Callable

from shapediag_proto.v1 import experiment_pb2

# With these errors, how static sizes would fare tells nothing.
_ABOUT_SYMBOLS = ("constraint_violation", "data_dependent", "recompile", "runtime_assert")


def retry(
    call: experiment_pb2.FailedCall, passes: Callable[[str], bool], *, eager: bool, keep_going: bool
) -> None:
    """`passes` makes it in one of the ways of Rerun.how."""
    kinds = set(call.kinds)
    passed = eager and passes("eager")
    if call.can_trace and keep_going and ("data_dependent" in kinds or not kinds):
        passes("real_values")
    # An earlier call may have changed the model for good, and static sizes would get the credit.
    if call.can_trace and passed and kinds.isdisjoint(_ABOUT_SYMBOLS) and passes("static"):
        passes("repeated")
