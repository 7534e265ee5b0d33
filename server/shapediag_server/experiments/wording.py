"""Calls and sizes as the user would say them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.analysis.wording.phrases import counted, listed
from shapediag_server.experiments.templates import Made, Variant, resized, size_name
from shapediag_server.experiments.variants import DATA

_MOST_LEAVES, _MOST_LOSSES = 4, 4


def call_text(call: pb.ObservedCall, variant: Variant | None = None) -> str:
    """forward(x: 3x17, n=4), with x all zero"""
    sizes = dict(variant.sizes) if variant else {}
    leaves = sorted(resized(call, sizes), key=lambda each: not any(each.name == leaf for leaf, _ in sizes))
    shown = {each.name for each in leaves[:_MOST_LEAVES]}
    texts = [
        f"{each.name}={each.sizes[0]}"
        if each.kind == "int"
        else f"{each.name}: {'x'.join(map(str, each.sizes)) or 'scalar'}"
        for each in resized(call, sizes)
        if each.name in shown
    ]
    function = call.site.split(" ")[1]
    text = f"{function}({', '.join([*texts, *['...'] * (len(leaves) > len(texts))])})"
    return f"{text}, {data_text(variant)}" if variant and variant.data else text


def data_text(variant: Variant) -> str:
    return DATA[variant.data].format(variant.data_leaf or "every input")


def losses(lost: Sequence[Made], sites: Mapping[str, pb.ObservedSite]) -> list[str]:
    """One line for each size that was moved, with the first error."""
    by_size: dict[str, list[int]] = defaultdict(list)
    others, reasons = [], dict[str, str]()
    for call, variant, outcome in ((each.call, each.variant, each.outcome) for each in lost):
        # An export's error for a size only repeats the guard.
        reason = "" if variant.sizes and sites[call.site].is_export else f": {outcome.detail}"
        if variant.sizes and len({size for _, size in variant.sizes}) == 1:
            by_size[name := size_name(call, variant.sizes[0][0])].append(variant.sizes[0][1])
            reasons.setdefault(name, reason)
        else:
            others.append((bool(variant.sizes), f"it refuses {call_text(call, variant)}{reason}"))
    lines = [
        f"it refuses {name} == {listed(map(str, sorted(sizes)), 5)}{reasons[name]}"
        for name, sizes in by_size.items()
    ]
    lines += [text for moves_sizes, text in others if not (moves_sizes and by_size)]
    return lines[:_MOST_LOSSES] + [f"and {len(lines) - _MOST_LOSSES} more"] * (len(lines) > _MOST_LOSSES)


def parts(agreed: Sequence[pb.Outcome]) -> str:
    """outputs and gradients"""
    names = ["outputs", *["gradients"] * any(each.had_gradients for each in agreed)]
    return listed(names + ["mutations"] * any(each.had_mutations for each in agreed))


def other_calls(agreed: Sequence[Made], with_other_arguments: Sequence[Made] = ()) -> list[str]:
    sized = [(each.call, each.variant) for each in agreed if each.variant.sizes]
    with_data = sum(bool(each.variant.data) for each in agreed)
    said = [f"{counted(len(sized), 'call')} at other sizes: {_ranges(sized)}"] * bool(sized)
    counts = {"other data": with_data, "other options": len(with_other_arguments)}
    return said + [f"{counted(count, 'call')} with {what}" for what, count in counts.items() if count]


def _ranges(agreed: Sequence[tuple[pb.ObservedCall, Variant]]) -> str:
    """x.shape[0] from 1 to 64 and x.shape[1] from 0 to 512"""
    by_size: dict[str, set[int]] = defaultdict(set)
    for call, variant in agreed:
        moved = {size: dimension for dimension, size in reversed(variant.sizes)}
        for size, (leaf, at) in moved.items():
            own = next(each.sizes[at] for each in call.leaves if each.name == leaf)
            by_size[size_name(call, (leaf, at))].update((size, own))
    most_tried = sorted(by_size, key=lambda name: -len(by_size[name]))
    return listed((f"{name} from {min(by_size[name])} to {max(by_size[name])}" for name in most_tried), 3)
