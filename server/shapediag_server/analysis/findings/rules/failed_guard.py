"""recompile, for a guard on sizes that a line of the compiled code, an operator or the backend added."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.diagnosis import Diagnosis, Part, Step
from shapediag_server.analysis.findings.help import specializing
from shapediag_server.analysis.findings.help.applicable import with_applicable_suggestions
from shapediag_server.analysis.findings.help.backend_remedies import REMEDIES
from shapediag_server.analysis.findings.suggestions import Advice
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import Condition
from shapediag_server.analysis.model.heuristics import heuristic_of
from shapediag_server.analysis.model.program import Program
from shapediag_server.analysis.wording import heuristics, names
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.symbolic.operators import CONDITIONS


@with_applicable_suggestions
def rule(program: Program) -> Iterator[Diagnosis]:
    for group in program.recompiles:
        if group.mechanism not in ("branch", "operator", "backend", "other_size_guard"):
            continue
        miss, failed = group.cases[0].miss, group.cases[0].conditions[0]
        heuristic, text = heuristic_of(failed), names.briefly(failed)
        if heuristic and heuristic.threshold:
            text = names.text(miss.cached.env, heuristic.threshold)
        also = [
            names.briefly(each, 60) for each in miss.failed if each is not failed and each.origin != "layout"
        ]
        also = [each for each in also if each != text]
        yield parts.recompile(
            group,
            f"{miss.new.function} recompiled because its graph holds only for {text}"
            + (f" ({heuristics.name(heuristic)})" if heuristic else ""),
            _cause(failed, text),
            Step(parts.call_of(miss), f"here {names.values(miss, failed)}"),
            parts.held_over(miss.cached, sorted(failed.expr.symbols)),
            also and f"that call also fails {listed(also, 2)}",
            (heuristics.meaning(heuristic), REMEDIES[heuristic.slug]) if heuristic else _remedy(failed),
        )


def _took_value(failed: Condition) -> bool:
    """Whether the code needed the number itself, and asked no question."""
    trace = failed.compile.trace
    event = trace.event(failed.event)
    return event.HasField("guard") and trace.expr(event.guard.asked).op not in CONDITIONS


def _cause(failed: Condition, text: str) -> Part:
    trace, origin = failed.compile.trace, failed.origin
    event = trace.event(failed.event)
    if origin == "unknown":
        hidden = "; a warm compile cache hid that" if event.guard.replayed else ""
        return f"the trace does not hold where this guard came from{hidden}"
    verb = "guards on" if origin == "backend" else "takes the case"
    verb = "needs a plain number, so it guards on" if _took_value(failed) else verb
    if origin == "declaration":
        place, note = failed.place, f"the declaration {verb} {text}"
    else:
        place, note = places.cause_place(trace, event), f"{names.asker(trace, event)} {verb} {text}"
    note = note if place else f"{note}, for a line that the trace does not hold"
    return parts.blame(trace, place, note, event.stack, failed.compile.row.caller)


def _remedy(failed: Condition) -> Part:
    trace = failed.compile.trace
    if _took_value(failed):
        return specializing.remedies(trace, failed.event)
    words = {
        "user": "each side of a branch gets its own graph:"
        " to have one, treat every size alike, as by always padding",
        "operator": f"{names.asker(trace, trace.event(failed.event))} has a rule for each side of this:"
        " stay on one side, or warm up both",
        "backend": "this is the backend's choice, and not your code's: warm up with a size on each side of it",
    }
    return Advice(words[failed.origin]) if failed.origin in words else None
