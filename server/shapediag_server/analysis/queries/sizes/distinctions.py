"""What a graph needs of a call besides sizes, where that is why its function has other graphs."""

from __future__ import annotations

from collections.abc import Iterator

from shapediag_server.analysis.model.recompiles.guard_failures import Miss, misses
from shapediag_server.analysis.queries.sizes.functions import Entry, Function
from shapediag_server.analysis.queries.sizes.layouts import Layout
from shapediag_server.analysis.wording.phrases import listed
from shapediag_server.symbolic import clip
from shapediag_server.torchtext import reasons

# By a tensor's source and the name of one of its properties: that property, in words.
_Traits = dict[tuple[str, str], str]


def distinctions(function: Function) -> dict[Entry, list[str]]:
    """The notes for each of its graphs. Without them, graphs with equal ranges would look the same."""
    if len(function.cache) < 2:
        return {}
    traits = {each: _traits(each) for each in function.cache}
    seen: _Traits = {}
    differing = {
        key for own in traits.values() for key, words in own.items() if seen.setdefault(key, words) != words
    }
    return {
        entry: list(_notes(entry, {key: words for key, words in own.items() if key in differing}))
        for entry, own in traits.items()
    }


def _notes(entry: Entry, traits: _Traits) -> Iterator[str]:
    by_tensor: dict[str, list[str]] = {}
    for (source, _), words in traits.items():
        by_tensor.setdefault(entry.compile.env.spell(source), []).append(words)
    needs = [f"{name} to be {listed(words)}" for name, words in by_tensor.items()]
    every = misses(entry.compile.trace)
    needs += [need for miss in every.values() if miss.cached is entry.compile for need in _failed(miss)]
    if needs:
        yield f"besides sizes, it needs {listed(needs)}"
    if (own := every.get(entry.compile.id)) and (failed := _failed(own)):
        yield f"it is for calls that {own.cached.label or 'an earlier graph'} refuses, which needs {listed(failed)}"


def _failed(miss: Miss) -> list[str]:
    """The guards that a call failed, other than those on sizes and on what `_traits` tells."""
    texts = (miss.cached.env.spell(each.text) for each in miss.checks)
    return [
        clip(reasons.as_need(each), 80)
        for each in texts
        if each and not (reasons.is_on_sizes(each) or reasons.names_no_input(each))
        if not (reasons.is_on_tensor(each) and (" dtype " in each or " stride " in each))
    ]


def _traits(entry: Entry) -> _Traits:
    found: _Traits = {}
    for each in entry.compile.guard_set.inputs:
        if any(one.is_tensor and one.source == each.name for one in entry.inputs):
            found[each.name, "dtype"] = each.value.dtype.removeprefix("torch.")
            found[each.name, "device"] = each.value.device and f"on {each.value.device}"
            found[each.name, "layout"] = _layout(Layout.read(each.name, entry.compile.recorded_values))
    return {key: words for key, words in found.items() if words}


def _layout(layout: Layout) -> str:
    """In words that are the same at all sizes."""
    if len(layout.strides) != len(layout.sizes):
        return ""
    if 0 in layout.sizes:
        return "contiguous"
    spanning = [at for at, size in enumerate(layout.sizes) if size > 1]
    order, dense = sorted(spanning, key=lambda at: -layout.strides[at]), 1
    for at in reversed(order):
        if layout.strides[at] != dense:
            return "expanded" if not layout.strides[at] else "strided as recorded, with gaps"
        dense *= layout.sizes[at]
    return "contiguous" if order == spanning else f"laid out in the dimension order {tuple(order)}"
