"""The frames of a pasted traceback as the steps of a diagnosis."""

from __future__ import annotations

from shapediag_server.analysis.findings.diagnosis import Step
from shapediag_server.analysis.model.places import Place
from shapediag_server.torchtext.messages.clues import UserStack
from shapediag_server.torchtext.messages.tracebacks import Frame


def place(frame: Frame) -> Place:
    return Place(frame.file, frame.line, frame.function, frame.source[:300], library=frame.library)


def nearest(frames: list[Frame]) -> Step | None:
    """The user's own line, for a stack that ends in a library."""
    own = next((frame for frame in reversed(frames) if not frame.library), None)
    return Step(place(own), "your nearest frame") if own and own is not frames[-1] else None


def call(frame: Frame) -> Step:
    return Step(place(frame), "this call led to the error")


def surfaced(stack: UserStack) -> list[Step | None]:
    """That is seldom the line to change, so none of it becomes the cause."""
    if not stack.frames:
        return []
    last = stack.frames[-1]
    if stack.of_operand:
        return [
            nearest(stack.frames),
            Step(place(last), "an operand of the failing operator comes from here"),
        ]
    return [
        nearest(stack.frames),
        call(last) if stack.ends_at_call else Step(place(last), "the error surfaced here"),
    ]
