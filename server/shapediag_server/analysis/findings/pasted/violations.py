"""What the text of a constraint violation tells beyond its family."""

from __future__ import annotations

from typing import NamedTuple

from shapediag_server.analysis.findings.diagnosis import Cause, Part
from shapediag_server.analysis.findings.pasted import places
from shapediag_server.analysis.findings.suggestions import Advice
from shapediag_server.torchtext.messages import clues
from shapediag_server.torchtext.messages.classify import Located
from shapediag_server.torchtext.messages.spelling import spoken
from shapediag_server.torchtext.messages.tracebacks import Frame

_MOST_SHOWN = 3


class Details(NamedTuple):
    parts: Part = None
    # Where given, these replace the family's title, and the lines where the error surfaced.
    title: str = ""
    steps: Part = None
    # Whether the text rules out the family's usual cause, and with it the family's suggestions.
    is_unusual: bool = False


def violation_details(error: Located) -> Details:
    found = clues.violations(error)
    said = [f"{spoken(name)} was specialized to {value}" for name, value in found.specializations]
    said += [f"the code needs {spoken(guard)}" for _, guard in found.guards]
    said += [sentence[0].lower() + spoken(sentence[1:]) for sentence in found.others]
    said = list(dict.fromkeys(said))
    parts: list[Part] = [f"declared: {spoken(declared)}" for declared, _ in found.guards[:1]]
    if found.fixes:
        parts.append(Advice(f"declare what torch suggests: {spoken('; '.join(found.fixes), 300)}"))
    elif any(_excludes_one(*each) for each in found.guards):
        parts.append(
            Advice("declare that size with min=2", cost="a size of 1 then needs an export of its own")
        )
    if len(found.specializations) == 1 == len(said):
        name, value = found.specializations[0]
        title = f"{spoken(name)} is declared dynamic, but the code specializes it to {value}"
        if str(value) in ("0", "1"):
            parts = [
                f"the example has size {value} there, and torch makes a constant of 0 and 1",
                Advice("use an example in which that size is 2 or more"),
            ]
            return Details(parts, title, is_unusual=True)
        return Details(parts, title, _specializing_line(clues.specializing_stack(error.raised)))
    hidden = len(said) - _MOST_SHOWN
    return Details(
        [parts, said[:_MOST_SHOWN], f"the text lists {hidden} more conditions" if hidden > 0 else None]
    )


def _excludes_one(declared: str, guard: str) -> bool:
    """Whether the guard only says that the declared size itself is not 1."""
    return guard.endswith(" != 1") and guard.removesuffix(" != 1") in declared


def _specializing_line(frames: list[Frame]) -> Part:
    if not frames:
        return None
    if frames[-1].function == "<module>":
        # A specialization made by the backend comes after tracing, when only the caller is on the stack.
        return places.call(frames[-1])
    cause = Cause(places.place(frames[-1]), "torch reports that the size became constant here")
    return cause, places.nearest(frames)
