"""The program's own calls that others are made from, and which of their sizes move together."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.experiments.own_calls import in_first_process

# A leaf's name and a dimension of it. An int is its own dimension 0.
Dimension = tuple[str, int]
Sizes = Mapping[Dimension, int]

_MOST_TEMPLATES = 6
_MOST_ELEMENTS, _MOST_GROWTH = 1 << 22, 8


@dataclass(frozen=True)
class Variant:
    # The position of one of the reference's calls, and how to change it.
    call: int
    sizes: tuple[tuple[Dimension, int], ...] = ()
    data: str = ""
    data_leaf: str = ""
    at_edge: bool = False
    # Whether the user can expect it to be accepted.
    is_declared: bool = True
    # As in the message of the same name.
    apart: bool = False

    @property
    def key(self) -> tuple[object, ...]:
        return self.call, self.sizes, self.data, self.data_leaf


@dataclass(frozen=True)
class Made:
    variant: Variant
    # The program's own call that it was made from.
    call: pb.ObservedCall
    message: pb.Variant
    outcome: pb.Outcome

    def strangeness(self) -> tuple[bool, bool, int]:
        """Orders calls by how far they depart from the program's own."""
        sizes = [size for _, size in self.variant.sizes]
        return 0 in sizes or 1 in sizes, bool(sizes or self.variant.data), sum(sizes)


def message_of(variant: Variant, call: pb.ObservedCall, number: int) -> pb.Variant:
    changed = {leaf for (leaf, _), _ in variant.sizes}
    return pb.Variant(
        id=number,
        call=variant.call,
        resized=[each for each in resized(call, dict(variant.sizes)) if each.name in changed],
        grows=all(size > sizes_of(call)[dimension] for dimension, size in variant.sizes),
        data=variant.data,
        data_leaf=variant.data_leaf,
        at_edge=variant.at_edge,
        apart=variant.apart,
    )


def sizes_of(call: pb.ObservedCall) -> dict[Dimension, int]:
    movable = (each for each in call.leaves if each.kind != "other")
    return {(leaf.name, at): size for leaf in movable for at, size in enumerate(leaf.sizes)}


def resized(call: pb.ObservedCall, sizes: Sizes) -> list[pb.Leaf]:
    """Every leaf, with those sizes."""
    return [
        pb.Leaf(
            name=leaf.name,
            kind=leaf.kind,
            sizes=[sizes.get((leaf.name, at), old) for at, old in enumerate(leaf.sizes)],
        )
        for leaf in call.leaves
    ]


def size_name(call: pb.ObservedCall, dimension: Dimension) -> str:
    is_int = any(each.name == dimension[0] and each.kind == "int" for each in call.leaves)
    return dimension[0] if is_int else f"{dimension[0]}.shape[{dimension[1]}]"


class Template:
    def __init__(self, site: pb.ObservedSite, position: int, calls: Sequence[pb.ObservedCall]) -> None:
        """The first of `calls` is the one at `position`. The others have the same form."""
        self.site, self.position, self.call = site, position, calls[0]
        self.sizes = sizes_of(self.call)
        self.seen = [sizes_of(each) for each in calls]
        declared = {(each.leaf, each.dimension): each for each in site.declared}
        # Some tensors, such as nested ones, are not resized.
        self.declared = {key: each for key, each in declared.items() if key in self.sizes}
        self.names = {size_name(self.call, each): each for each in self.sizes}

    @cached_property
    def groups(self) -> list[list[Dimension]]:
        """Sizes that share a Dim, or else were equal in every call. Those that varied come first."""
        found: dict[object, list[Dimension]] = defaultdict(list)
        for each in self.sizes:
            if declared := self.declared.get(each):
                found[declared.name or ("equal", self.sizes[each])].append(each)
            elif not self.site.is_export:
                found[tuple(seen.get(each) for seen in self.seen)].append(each)
        return sorted(found.values(), key=lambda group: not self.varies(group))

    def varies(self, group: list[Dimension]) -> bool:
        return group[0] in self.declared or len({seen.get(group[0]) for seen in self.seen}) > 1

    def is_named(self, group: list[Dimension], names: Collection[str]) -> bool:
        return any(size_name(self.call, each) in names for each in group)

    def moved(self, wanted: Sizes) -> dict[Dimension, int]:
        """Those sizes, and the others of their groups with them."""
        found = dict(wanted)
        for group in self.groups:
            for leader in [each for each in group if each in wanted][:1]:
                found = {each: self._following(each, leader, wanted[leader]) for each in group} | found
        return found

    def variant(self, sizes: Sizes, at_edge: bool = False, is_declared: bool = True) -> Variant | None:
        """None if it changes nothing, was not declared, or is too large."""
        changed = {each: size for each, size in sizes.items() if size != self.sizes[each]}
        if not changed or not all(self._allows(each, size, sizes) for each, size in changed.items()):
            return None
        for old, new in zip(self.call.leaves, resized(self.call, changed), strict=True):
            if math.prod(new.sizes) > max(_MOST_ELEMENTS, _MOST_GROWTH * math.prod(old.sizes)):
                return None
        # torch promises nothing for an empty tensor, and may well fail to compile for one.
        empty = 0 in changed.values()
        promised = is_declared and not (empty and self.site.is_export)
        return Variant(
            self.position,
            tuple((each, changed[each]) for each in self.sizes if each in changed),
            at_edge=at_edge and not empty,
            is_declared=promised,
            apart=self._parts_inputs(changed),
        )

    def _parts_inputs(self, changed: Sizes) -> bool:
        now = self.sizes | dict(changed)
        pairs = (pair for group in self.groups for pair in itertools.combinations(group, 2))
        return any(a[0] != b[0] and self.sizes[a] == self.sizes[b] and now[a] != now[b] for a, b in pairs)

    def _following(self, dimension: Dimension, leader: Dimension, size: int) -> int:
        ours, theirs = self.declared.get(dimension), self.declared.get(leader)
        return (
            ours.multiple * ((size - theirs.offset) // theirs.multiple) + ours.offset
            if ours and theirs
            else size
        )

    def _allows(self, dimension: Dimension, size: int, others: Sizes) -> bool:
        if (declared := self.declared.get(dimension)) is None:
            return size >= 0 and not self.site.is_export
        within = declared.min <= size and (not declared.HasField("max") or size <= declared.max)
        shared = [
            each for each, other in self.declared.items() if declared.name and other.name == declared.name
        ]
        agree = all(
            others.get(each, self.sizes[each]) == self._following(each, dimension, size) for each in shared
        )
        return within and agree and (size - declared.offset) % declared.multiple == 0


def templates(reference: pb.Observation) -> list[Template]:
    """One for each form of call. Of a function that is compiled many times over, the first site comes first."""
    sites, by_form = {each.key: each for each in reference.sites}, defaultdict(list)
    for position, call in enumerate(reference.calls):
        if not call.raised and (call.is_example or not sites[call.site].is_export):
            by_form[call.site, call.form].append(position)
    found, askable = [], set(in_first_process(reference))
    for (key, _), positions in by_form.items():
        if kept := [each for each in positions if reference.calls[each].kept and each in askable]:
            # Sizes of 1 broadcast, so a call without them says more.
            chosen = min(
                kept, key=lambda each: sum(size < 2 for size in sizes_of(reference.calls[each]).values())
            )
            found.append(
                Template(sites[key], chosen, [reference.calls[each] for each in (chosen, *positions)])
            )
    return sorted(found, key=lambda each: int(each.site.key.rpartition(" ")[2]))[:_MOST_TEMPLATES]
