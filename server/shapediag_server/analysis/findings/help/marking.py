"""How to make the inputs of a compiled function dynamic or unbacked from its first call on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from shapediag_server.analysis.findings import parts
from shapediag_server.analysis.findings.suggestions import Declaration, Setting, Suggestion, together
from shapediag_server.analysis.model import callers, places
from shapediag_server.analysis.model.compiles import Compile
from shapediag_server.torchtext import settings, sources


class Size(NamedTuple):
    # The first compile that should have had it symbolic.
    compile: Compile
    # A dimension of a tensor, or an int.
    source: str
    # What the sizes that are always equal to it have too. Empty if there are none.
    shape_id: str = ""


def marks(sizes: Sequence[Size], how: str, when: str = "", cost: str = "") -> Suggestion | None:
    """A mark for each size. None unless the user's call passes every one of them, and in a tensor."""
    found = [(declared, size) for size in sizes if (declared := _mark(size, how))]
    if len(found) < len(sizes):
        return None
    # A mark that is there stays, unless it has to take on a shape_id.
    new = [declared for declared, size in found if size.shape_id or not _has_mark(size, how)]
    return together(sorted(new, key=lambda each: (each.tensor, each.dimension or 0)), when, cost)


def _has_mark(size: Size, how: str) -> bool:
    fact = size.compile.env.symbol(size.compile.symbol_of.get(size.source, ""))
    return fact.source == size.source and fact.declaration.how == how


def _mark(size: Size, how: str) -> Declaration | None:
    compiled, dimension = size.compile, sources.dimension_of(size.source)
    if dimension is None or (passed := callers.passed_as(compiled, dimension[0])) is None:
        return None
    found = parts.declaration(compiled.env, size.source, how, places.call_place(compiled.trace, compiled.id))
    found = replace(found, passed_as=passed, shape_id=size.shape_id)
    fact = compiled.env.symbol(compiled.symbol_of.get(size.source, ""))
    if fact.source == size.source and compiled.env.asked_by_name(fact.name):
        return parts.in_place_of_mark(found, compiled.env, fact.name)
    return found


def listing(sizes: Iterable[Size], setting: str, when: str = "", cost: str = "") -> Setting | None:
    """The list of sources that has these too. It reaches what no call of the user's does."""
    entries = []
    for compiled, source, _ in sizes:
        tensor, dimension = sources.dimension_of(source) or (source, None)
        if not settings.can_list(tensor):
            return None
        by_dimension = dimension is not None and settings.lists_dimensions(compiled.torch_version)
        if setting == settings.UNBACKED_SOURCES and not by_dimension and _rank(compiled, tensor) != 1:
            return None
        present = settings.entries(compiled.setting(setting) or "")
        entries += [*present, f"{tensor}:{dimension}" if by_dimension and tensor not in present else tensor]
    return Setting(setting, settings.list_of(entries), when=when, cost=cost) if entries else None


def _rank(compiled: Compile, tensor: str) -> int:
    return next((len(each.value.sizes) for each in compiled.guard_set.inputs if each.name == tensor), 0)
