"""Why a graph is not its neighbour, and whether a change could make them one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from shapediag_proto.v1 import cover_pb2 as pb
from shapediag_server.analysis.findings.diagnosis import Diagnosis
from shapediag_server.analysis.findings.suggestions import help_lines
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import Compile, Condition
from shapediag_server.analysis.model.recompiles.guard_failures import (
    Miss,
    is_specialization,
    misses,
    write_behind,
)
from shapediag_server.analysis.queries.sizes.functions import origin
from shapediag_server.analysis.wording import names
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.analysis.wording.places import located
from shapediag_server.cover.graphs import Graph
from shapediag_server.symbolic import clip
from shapediag_server.symbolic.solving import passes
from shapediag_server.torchtext import reasons, settings

# By origin: the mechanisms whose suggestions remove it.
_AVOIDABLE = {
    "static": ("automatic_dynamic", "static_size", "int_argument"),
    "duck_sizing": ("duck_sizing",),
    "backend": ("backend",),
    "pin": (),
}


def split(graph: Graph, outdone: Sequence[Graph], diagnoses: Sequence[Diagnosis]) -> pb.Split | None:
    """`outdone` are the earlier graphs that were seen to accept no call that this one does not."""
    compiled = graph.compile
    # torch's nearest graph may be one of another kind, while one of this kind was made in vain.
    for earlier in outdone:
        failed = [each for each in earlier.conditions if passes(each.expr, graph.call_values) is False]
        if any(_origin(each, compiled) == "zero_one" for each in failed):
            continue
        for each in (each for each in failed if _origin(each, compiled) in ("static", "duck_sizing")):
            return _on_sizes(compiled, earlier.compile, each, diagnoses)
    if (miss := misses(compiled.trace).get(compiled.id)) is None:
        return None
    # Checks would tell the graphs apart whatever became of the sizes.
    if miss.checks and not _has_other_keys(miss):
        check = miss.checks[0]
        return pb.Split(
            neighbour=miss.cached.label,
            origin="other",
            condition=clip(reasons.as_need(miss.cached.env.spell(check.text)), 80),
            location=located(places.innermost(compiled.trace, check.stack)),
        )
    root = min(miss.roots, key=lambda each: _origin(each, compiled) in _AVOIDABLE, default=None)
    if root and not (miss.checks and _origin(root, compiled) in _AVOIDABLE):
        return _on_sizes(compiled, miss.cached, root, diagnoses)
    return _on_keys(miss) if miss.checks else pb.Split(neighbour=miss.cached.label, origin="other")


def _has_other_keys(miss: Miss) -> bool:
    check = miss.checks[0]
    return bool(check.added or check.removed) and not write_behind(miss, check)


def _on_keys(miss: Miss) -> pb.Split:
    check = miss.checks[0]
    sides, keys = (("with", check.removed), ("without", check.added)), listed((*check.removed, *check.added))
    return pb.Split(
        neighbour=miss.cached.label,
        condition="a call " + " and ".join(f"{word} {listed(each)}" for word, each in sides if each),
        origin="arguments",
        location=located(places.call_place(miss.new.trace, miss.new.id)),
        avoidable=True,
        help=[f"make every call pass {keys}, or none; if a library makes the call, your input may decide it"],
    )


def _on_sizes(new: Compile, old: Compile, failed: Condition, diagnoses: Sequence[Diagnosis]) -> pb.Split:
    why = _origin(failed, new)
    remedies = list(_remedies(why, new, old, diagnoses)) if why in _AVOIDABLE else []
    return pb.Split(
        neighbour=old.label,
        condition=names.briefly(failed, 100),
        origin=why,
        location=located(failed.place),
        avoidable=bool(remedies),
        help=remedies,
    )


def _remedies(why: str, new: Compile, old: Compile, diagnoses: Sequence[Diagnosis]) -> Iterator[str]:
    fitting = (
        each
        for each in diagnoses
        if each.suggestions and {new.label, old.label} & set(each.compiles)
        if each.mechanism in _AVOIDABLE[why] or (why == "pin" and each.kind == "specialization")
    )
    found = next(fitting, None)
    # A finding names the sizes that changed in one run, and a plan is for all that can.
    is_automatic = found is None or found.mechanism == "automatic_dynamic"
    if why == "static" and is_automatic and old.setting(settings.STATIC_AT_FIRST) != "False":
        yield "pass dynamic=True to torch.compile"
    elif found:
        yield from help_lines(found.suggestions)
    elif why == "duck_sizing":
        yield f"set {settings.DUCK_SIZING} = False"


def _origin(condition: Condition, new: Compile) -> str:
    """A test for one value specializes a size too, but only on that side of it."""
    if origin(condition) == "static" and condition.kind == "size" and condition.expr.args[1].as_int in (0, 1):
        return "zero_one"
    again = (each for each in new.conditions if each.source == condition.source and is_specialization(each))
    is_specialized_again = any(
        places.line_key(each.place) == places.line_key(condition.place) for each in again
    )
    return "pin" if is_specialization(condition) and is_specialized_again else origin(condition)
