"""Which calls to make besides the program's own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from shapediag_server.experiments.templates import Dimension, Template, Variant

_SMALL = (1, 2, 0, 3)
_LARGE = (17, 32, 65, 128, 257, 512, 1025, 2048)
_MOST_GROUPS, _MOST_LEAVES, _MOST_NUMBERS = 8, 4, 6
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
    "more": "with larger values in {}",
    "huge": "with huge values in {}",
    "tiny": "with tiny values in {}",
    "nan": "with a NaN in {}",
    "infinite": "with an infinity in {}",
}
_ORDINARY = {"float": ("other",), "mask": ("padded", "full"), "integer": ("other",)}
_DECISIVE = {
    "float": ("other", "positive", "negative", "zero", "large", "padded"),
    "mask": ("padded", "left_padded", "full", "zero", "other"),
    "integer": ("other", "padded", "zero", "full", "less", "more"),
}
_EXTREME = {"float": ("huge", "tiny", "nan", "infinite"), "integer": ("negative",)}


def distinct(variants: Iterable[Variant | None]) -> list[Variant]:
    found: dict[object, Variant] = {}
    for each in filter(None, variants):
        found.setdefault(each.key, each)
    return list(found.values())


def other_sizes(template: Template, numbers: Sequence[int], code_changed: bool) -> Iterator[Variant | None]:
    """A size that never varied matters only if the code is no longer the same."""
    groups = [each for each in template.groups if code_changed or template.varies(each)][:_MOST_GROUPS]
    written = [
        each + step for each in sorted({n for n in numbers if n > 3})[-_MOST_NUMBERS:] for step in (1, 0, -1)
    ]
    for group in groups:
        size, declared = template.sizes[group[0]], template.declared.get(group[0])
        ends = (declared.min, declared.max) if declared else ()
        near = (size + 1, size - 1, size + 2, size + 3, size + 8, 2 * size, size // 2)
        for new in (*_SMALL, *ends, *near, *written, *(_LARGE if code_changed or declared else _LARGE[:3])):
            yield template.variant(
                template.moved({group[0]: new}), at_edge=new == 1 and template.varies(group)
            )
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
            yield template.variant({each: new}, is_promised=promised)


def witnessed(template: Template, sizes: Sequence[tuple[str, int]]) -> Variant | None:
    """The call by which a finding shows its problem."""
    known = {template.names[name]: size for name, size in sizes if name in template.names}
    return template.variant(template.moved(known), at_edge=True)


def other_data(template: Template, decisive: bool) -> Iterator[Variant]:
    return _with_data(template, _DECISIVE if decisive else _ORDINARY)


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
