"""Which calls to make besides the program's own."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_proto.v1 import trace_pb2
from shapediag_server.experiments.files import whole_numbers
from shapediag_server.experiments.own_calls import in_first_process
from shapediag_server.experiments.records import RunRecord
from shapediag_server.experiments.templates import Dimension, Template, Variant

_SMALL = (1, 2, 0, 3)
# Beside whole multiples of vector widths, and past the largest whole number that a narrow type holds.
_LARGE = (17, 32, 65, 128, 257, 512, 1025, 2049, 8193, 32769, 65537)
_EVERY_SMALL, _MORE_LARGE = (
    range(4, 41),
    (47, 48, 63, 64, 95, 97, 100, 127, 129, 255, 256, 511, 513, 1000, 1024, 2048, 4097),
)
_MOST_GROUPS, _MOST_LEAVES, _MOST_NUMBERS, _MOST_CHOICES = 8, 4, 6, 10
# The ways to change data, in words. The worker knows them by the same names.
DATA = {
    "other": "with other values in {}",
    "padded": "with {} padded on the right",
    "left_padded": "with {} padded on the left",
    "full": "with {} at its largest value throughout",
    "zero": "with {} all zero",
    "positive": "with {} all positive",
    "negative": "with negative values in {}",
    "large": "with large values in {}",
    "less": "with smaller values in {}",
    "capped": "with a smaller maximum in {}",
    "more": "with larger values in {}",
    "huge": "with huge values in {}",
    "tiny": "with tiny values in {}",
    "nan": "with a NaN in {}",
    "infinite": "with an infinity in {}",
    "half": "with {} halved",
    "three_quarters": "with {} times 0.75",
    "tenth": "with {} times 0.1",
    "default": "with {} left out",
    "true": "with {}=True",
    "false": "with {}=False",
    "none": "with {}=None",
    "times_zero": "with {}=0.0",
    "train": "in training mode",
    "eval": "in eval mode",
}
_ORDINARY = {"float": ("other",), "mask": ("padded", "full"), "integer": ("other",)}
_DECISIVE = {
    "float": ("other", "positive", "negative", "zero", "large", "padded"),
    "mask": ("padded", "left_padded", "full", "zero", "other"),
    "integer": ("other", "padded", "zero", "full", "less", "capped", "more"),
    "sparse": ("negative",),
}
_EXTREME = {"float": ("huge", "tiny", "nan", "infinite"), "integer": ("negative",)}


def distinct(variants: Iterable[Variant | None]) -> list[Variant]:
    found: dict[object, Variant] = {}
    for each in filter(None, variants):
        found.setdefault(each.key, each)
    return list(found.values())


def own(seen: pb.Observation) -> list[Variant]:
    """The program's calls that can be made again."""
    return [Variant(at) for at in in_first_process(seen) if seen.calls[at].kept]


def numbers_in(run: RunRecord) -> list[int]:
    """The whole numbers in the user's files that could be a size, the largest first."""
    files = [file for process in run.program.processes for file in process.record.files]
    sources = (run.files.read(file.path) or b"" for file in files if file.owner == trace_pb2.SourceFile.USER)
    return sorted(
        {number for source in sources for number in whole_numbers(source) if number <= _LARGE[-1]},
        reverse=True,
    )


def reads_data(run: RunRecord) -> bool:
    symbols = (event.symbol for process in run.program.processes for _, event in process.events("symbol"))
    return any(not each.backed for each in symbols) or any(
        each.kind == "data_dependent" for each in run.diagnoses
    )


def other_sizes(
    template: Template,
    numbers: Sequence[int],
    every_size: bool,
    is_dense: bool = False,
    also: Collection[str] = (),
) -> Iterator[Variant | None]:
    """The most telling come first, for each size in turn. Of those that never varied, `every_size` includes all, and
    `also` names some.

    `numbers` are some that the program holds, since a size is often compared with one.
    """
    groups = [
        each
        for each in template.groups
        if every_size or template.varies(each) or template.is_named(each, also)
    ][:_MOST_GROUPS]
    chosen = [each for each in dict.fromkeys(numbers) if each > 3][: _MOST_NUMBERS * (1 + 2 * is_dense)]
    written = [each + step for each in (*chosen, *template.site.lengths) for step in (1, 0, -1)]

    def moving(group: list[Dimension]) -> Iterator[Variant | None]:
        size, declared = template.sizes[group[0]], template.declared.get(group[0])
        ends = (declared.min, declared.max) if declared else ()
        near = (size + 1, size - 1, size + 2, size + 3, size + 8, 2 * size, size // 2)
        more = (*_EVERY_SMALL, *_MORE_LARGE) if is_dense else ()
        for new in (
            near[0],
            *_SMALL,
            *ends,
            *near[1:],
            *_LARGE[:5],
            *written,
            *_LARGE[5:8],
            *more,
            *_LARGE[8:],
        ):
            yield template.variant(
                template.moved({group[0]: new}), at_edge=new == 1 and template.varies(group)
            )

    yield from itertools.chain.from_iterable(itertools.zip_longest(*map(moving, groups)))
    for group in groups:
        yield from _apart(template, group)
    varying = [each[0] for each in groups if template.varies(each)] or [each[0] for each in groups]
    for step in (1, 8, 32):
        yield template.variant(
            template.moved({each: template.sizes[each] + step * at for at, each in enumerate(varying, 1)})
        )
    for new in (1, 2):
        yield template.variant(template.moved(dict.fromkeys(varying, new)))
    yield template.variant(template.moved({each: 2 * template.sizes[each] for each in varying}))


def _apart(template: Template, group: list[Dimension]) -> Iterator[Variant | None]:
    """Sizes may have been equal by chance. Those of two inputs of an export are seldom meant to differ."""
    for each in group[:_MOST_LEAVES] if len(group) > 1 else ():
        promised = not template.site.is_export or len({leaf for leaf, _ in group}) == 1
        for new in (template.sizes[each] + 1, 2 * template.sizes[each]):
            yield template.variant({each: new}, is_declared=promised)


def witnessed(template: Template, sizes: Sequence[tuple[str, int]]) -> Variant | None:
    """The call by which a finding shows its problem."""
    known = {template.names[name]: size for name, size in sizes if name in template.names}
    return template.variant(template.moved(known), at_edge=True)


def second_sizes(template: Template, names: Collection[str]) -> Iterator[Variant | None]:
    """One for each of these sizes, at which torch compiles again and makes it dynamic.

    A size may have to be a multiple of something, and its double then is one too.
    """
    for group in template.groups if not template.site.is_export else ():
        if template.is_named(group, names):
            yield template.variant(template.moved({group[0]: 2 * template.sizes[group[0]]}), at_edge=True)


def other_data(template: Template, decisive: bool) -> Iterator[Variant]:
    return _with_data(template, _DECISIVE if decisive else _ORDINARY)


def other_floats(template: Template) -> Iterator[Variant]:
    """Three in a row, since torch treats a float in one way until it changes, and in another from then on."""
    for name in template.call.floats[:_MOST_LEAVES] if not template.site.is_export else ():
        yield from (
            Variant(template.position, data=way, data_leaf=name)
            for way in ("half", "three_quarters", "tenth")
        )


def other_arguments(template: Template) -> Iterator[Variant]:
    """Without an optional argument, with a flag the other way, or in the other mode."""
    for each in template.call.choices[:_MOST_CHOICES]:
        yield Variant(template.position, data=each.way, data_leaf=each.name)


def extreme_data(template: Template) -> Iterator[Variant]:
    """For a test on data that no other call has turned."""
    return _with_data(template, _EXTREME)


def _with_data(template: Template, ways: dict[str, tuple[str, ...]]) -> Iterator[Variant]:
    leaves = [each for each in template.call.leaves if each.kind in ways and not each.same_as]
    leaves.sort(key=lambda each: each.kind != "mask")
    for leaf in leaves[:_MOST_LEAVES]:
        yield from (Variant(template.position, data=way, data_leaf=leaf.name) for way in ways[leaf.kind])
    if len(leaves) > 1:
        together = dict.fromkeys(way for leaf in leaves for way in ways[leaf.kind])
        yield from (Variant(template.position, data=way) for way in together)
