"""Sizes written in terms of others, as fitted to the values that eager mode gave."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

import libcst as cst

from shapediag_server.editing.drafts import Edit
from shapediag_server.editing.source import method, names_in, only, positional, receiver, walk
from shapediag_server.repairs.general import formulas
from shapediag_server.repairs.general.spellings import rewritten
from shapediag_server.repairs.general.values import Sampled, Scope, Value

_NOT_ALWAYS_EQUAL = ("item", "tolist", "min", "max", "sym_min", "sym_max")
_RESHAPES = {"view": "view", "reshape": "reshape", "view_as": "view", "reshape_as": "reshape"}
_RESHAPES |= dict.fromkeys(("flatten", "unflatten"), "reshape") | dict.fromkeys(
    ("expand", "expand_as"), "expand"
)


def edits(sampled: Sampled) -> Iterator[Edit]:
    yield from _fake_kernel(sampled)
    for call in sampled.spot.nearby(cst.Call):
        if (tensor := receiver(call)) and sampled.rank(tensor) is not None and sampled.rank(call) is not None:
            yield from (rewritten(sampled, call, each) for each in _with_other_sizes(sampled, call, tensor))
    for node in sampled.spot.nearby(cst.BaseExpression):
        if sampled.kind(node) == "int" and (text := _specialized_number(sampled, node)):
            yield _checked(sampled, node, text) or rewritten(sampled, node, text)


def _checked(sampled: Sampled, node: cst.BaseExpression, size: str) -> Edit | None:
    """For a number that is read from a tensor's data, or has a limit: other calls need not give the size."""
    source, value = sampled.spot.source, node
    if isinstance(node, cst.Call) and source.qualified(node) == "int" and node.args:
        value = node.args[0].value
    if sampled.kind(value) == "tensor":
        read = f"{source.atom(value)}.item()"
    elif any(method(each) in _NOT_ALWAYS_EQUAL for each in walk(source.resolved(value), cst.Call)):
        read = source.code(value)
    else:
        return None
    draft = sampled.spot.draft()
    draft.insert(node, f"{draft.name('torch._check')}({read} == {size})").replace(node, size)
    return draft.edit(f"write {source.code(node)} as {size}, and check that they are equal")


def _dimension(seen: Sequence[tuple[Value, Scope]], at: int, allows: Callable[[str], bool]) -> str:
    """A size that never changed is written as a number only if nothing in scope has it."""
    numbers = [(value.sizes[at], scope) for value, scope in seen]
    sizes = {size for size, _ in numbers}
    return (
        "1"
        if sizes == {1}
        else formulas.in_scope(numbers, allows) or (str(*sizes) if len(sizes) == 1 else "")
    )


def _with_other_sizes(sampled: Sampled, call: cst.Call, tensor: cst.BaseExpression) -> Iterator[str]:
    """Each size named in place of -1, and -1 in place of each that changes."""
    source, seen, name = sampled.spot.source, sampled.seen(call), method(call)
    given, before = source.atom(tensor), [value.sizes for value, _ in sampled.seen(tensor)]
    if name == "squeeze" and not call.args:
        ones = tuple(at for at in range(len(before[0])) if all(sizes[at] == 1 for sizes in before))
        yield f"{given}.squeeze({ones[0] if len(ones) == 1 else ones})" if ones else given
    if name not in _RESHAPES or len(before) != len(seen):
        return
    rank, function = len(seen[0][0].sizes), _RESHAPES[name]
    varying = [at for at in range(rank) if len({value.sizes[at] for value, _ in seen}) > 1]
    listed = positional(call)
    if len(listed) == 1 and isinstance(listed[0], (cst.Tuple, cst.List)):
        listed = [each.value for each in listed[0].elements]
    is_listed = (
        name == function and len(listed) == rank and all(sampled.kind(each) == "int" for each in listed)
    )
    if is_listed:
        old, like = [source.code(each) for each in listed], ""
    elif name.endswith("_as") and listed:
        old, like = ["-1"] * rank, source.atom(listed[0])
    elif name == "flatten" and not any(names_in(each.value) for each in call.args):
        old, like = ["-1"] * rank, ""
    else:
        # Its sizes come from a value that may be another next time.
        return

    def named_size(at: int) -> str:
        """One that never changed equals others by chance, so it is taken only from where the call takes it."""
        numbers = [(value.sizes[at], scope) for value, scope in seen]
        if at in varying:
            return formulas.in_scope(numbers)
        if old[at] != "-1" or like:
            return f"{like}.shape[{at}]" if like else old[at]
        return formulas.in_scope(numbers, lambda each: each.startswith(f"{given}."))

    named = list(map(named_size, range(rank)))
    whole = [new if text == "-1" else text for text, new in zip(old, named, strict=True)]
    if function == "expand":
        extra = rank - len(before[0])
        kept = [
            at
            for at in range(extra, rank)
            if all(a[at - extra] == b.sizes[at] for a, (b, _) in zip(before, seen, strict=True))
        ]
        choices = [whole, ["-1" if at in kept else each for at, each in enumerate(whole)]]
    else:
        choices = [
            whole,
            *(["-1" if at == free else each for at, each in enumerate(whole)] for free in varying),
            named,
        ]
    yield from (f"{given}.{function}({', '.join(each)})" for each in choices if all(each) and each != old)


def _specialized_number(sampled: Sampled, node: cst.BaseExpression) -> str:
    """A number that follows the size of a tensor, and is not written as that size."""
    source, seen = sampled.spot.source, [(value.sizes[0], scope) for value, scope in sampled.seen(node)]
    parent, origin = source.parent(node), source.code(source.resolved(node))
    if re.fullmatch(r"[\w.]+\.(shape\[-?\d+\]|size\(-?\d+\))", origin) or not seen or seen[0][0] < 2:
        return ""
    function = source.above(node, cst.FunctionDef)
    # Any other variable is rewritten where it is assigned.
    if isinstance(node, cst.Name) and not (
        function and node.value in {each.value for each in names_in(function.params)}
    ):
        return ""
    if isinstance(node, cst.Integer):
        is_size = isinstance(parent, (cst.Arg, cst.Element, cst.Slice)) and not getattr(
            parent, "keyword", None
        )
        return (
            formulas.in_scope(seen, lambda name: ".shape[" in name)
            if is_size and node.evaluated_value > 3
            else ""
        )
    is_whole = (
        not isinstance(parent, (cst.BinaryOperation, cst.UnaryOperation)) or sampled.kind(parent) != "int"
    )
    if not is_whole and not isinstance(node, (cst.Attribute, cst.Call)):
        return ""
    # One that stayed the same while sizes changed equals one of them by chance.
    if len({number for number, _ in seen}) == 1 and any(scope != seen[0][1] for _, scope in seen):
        return ""
    return formulas.in_scope(seen, lambda name: ".shape[" in name)


def _fake_kernel(sampled: Sampled) -> Iterator[Edit]:
    """Each result with the sizes and the order of strides that the real kernel gives it."""
    source, returned = sampled.spot.source, only(sampled.spot.statement)
    samples = [each for each in sampled.samples if each.real_results]
    if not samples or not isinstance(returned, cst.Return) or returned.value is None:
        return
    is_several = isinstance(returned.value, (cst.Tuple, cst.List))
    results = [each.value for each in returned.value.elements] if is_several else [returned.value]  # type: ignore[attr-defined]
    if any(len(each.real_results) != len(results) for each in samples):
        return
    texts = {}
    for position, node in enumerate(results):
        seen: list[tuple[Value, Scope]] = [(each.real_results[position], each.scope) for each in samples]
        made = source.resolved(node)
        tensors = [each.value for each in names_in(made) if f"{each.value}.shape[0]" in samples[0].scope]
        if tensors and {value.kind for value, _ in seen} == {"tensor"}:
            dtype = [
                each for each in getattr(made, "args", ()) if each.keyword and each.keyword.value == "dtype"
            ]
            texts[node] = _like_real(
                seen, tensors[0], "".join(f", dtype={source.code(each.value)}" for each in dtype)
            )
    draft = sampled.spot.draft()
    for node, text in texts.items():
        draft.replace(node, text.replace("torch.", f"{draft.name('torch')}."))
    if texts:
        yield draft.edit("give the fake result the sizes and strides of the real one")


def _like_real(seen: Sequence[tuple[Value, Scope]], tensor: str, keywords: str) -> str:
    rank = len(seen[0][0].sizes)
    sizes = [
        formulas.in_scope([(value.sizes[at], scope) for value, scope in seen], f"{tensor}.shape[{at}]".__eq__)
        or _dimension(seen, at, lambda _: True)
        or "torch.library.get_ctx().new_dynamic_size()"
        for at in range(rank)
    ]
    strides = max((value for value, _ in seen), key=lambda each: min(each.sizes, default=0)).strides
    order = sorted(range(rank), key=lambda at: -strides[at])
    if all(value.is_contiguous for value, _ in seen):
        is_same = (
            sizes == [f"{tensor}.shape[{at}]" for at in range(rank)]
            and f"{tensor}.shape[{rank}]" not in seen[0][1]
        )
        shape = f"{tensor}.shape" if is_same else f"({', '.join(sizes)}{',' * (rank == 1)})"
        return f"{tensor}.new_empty({shape}{keywords})"
    back = ", ".join(str(order.index(at)) for at in range(rank))
    return f"{tensor}.new_empty(({', '.join(sizes[at] for at in order)}){keywords}).permute({back})"
