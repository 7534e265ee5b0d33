"""Marks on the tensors that the user passes to a compiled function."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import libcst as cst

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.analysis.findings.suggestions import Declaration, Declarations
from shapediag_server.editing.drafts import Draft, Edit, Unfit
from shapediag_server.editing.source import Source, argument, method, positional, source_of, walk
from shapediag_server.editing.spots import Spot
from shapediag_server.experiments.records import RunRecord
from shapediag_server.experiments.templates import Dimension, sizes_of
from shapediag_server.repairs import chain
from shapediag_server.torchtext import paths

_MARKS = {
    "mark_dynamic": "torch._dynamo.mark_dynamic",
    "maybe_mark_dynamic": "torch._dynamo.maybe_mark_dynamic",
    "mark_unbacked": "torch._dynamo.decorators.mark_unbacked",
}
# A size in every call of a site.
History = tuple[int | None, ...]


def histories(run: RunRecord, site: str) -> dict[Dimension, History]:
    calls = [each for each in run.observation.calls if each.site == site]
    tensors = {leaf.name for call in calls for leaf in call.leaves if leaf.kind != "int"}
    sizes = [sizes_of(each) for each in calls]
    return {key: tuple(each.get(key) for each in sizes) for one in sizes for key in one if key[0] in tensors}


def varying(run: RunRecord, site: str) -> dict[Dimension, History]:
    return {key: seen for key, seen in histories(run, site).items() if len(set(seen) - {None}) > 1}


def marked(
    run: RunRecord, site: str, how: str, sizes: Mapping[Dimension, History], begun: Draft | None = None
) -> Iterator[Edit]:
    """Before each of the user's calls. Sizes that were always equal get one unbacked symbol."""
    calls = {
        (each.caller.file, each.caller.line): each for each in run.observation.calls if each.site == site
    }
    drafts = {begun.source.path: begun} if begun else {}
    shared = [seen for seen in dict.fromkeys(sizes.values()) if list(sizes.values()).count(seen) > 1]
    for (file, line), call in calls.items() if sizes else ():
        if paths.installed_package(file) or (source := source_of(file, run.files.read(file))) is None:
            raise Unfit
        draft = drafts.setdefault(file, Draft(source))
        node, by_leaf = call_node(source, line, call), defaultdict(list)
        for leaf, dimension in (each for each in sizes_of(call) if each in sizes):
            by_leaf[leaf].append(dimension)
        for leaf, tensor in _as_variables(draft, node, call, list(by_leaf)).items():
            for dimension in by_leaf[leaf]:
                seen = sizes[leaf, dimension]
                link = (
                    f', shape_id="size{shared.index(seen)}"'
                    if how == "mark_unbacked" and seen in shared
                    else ""
                )
                text = f"{draft.name(_MARKS[how])}({tensor}, {dimension}{link})"
                if begun or not _is_there(source, node, how, tensor, dimension):
                    draft.insert(node, text)
    names = ", ".join(f"{leaf}.shape[{at}]" for leaf, at in list(sizes)[:4]) + ", ..." * (len(sizes) > 4)
    words = f"mark {names} as {'unbacked' if how == 'mark_unbacked' else 'dynamic'}"
    if drafts:
        yield Edit(words, {path: draft.edit(words).files[path] for path, draft in drafts.items()})


def moved_out(run: RunRecord, spot: Spot, site: str) -> Iterator[Edit]:
    """Marks that stand inside the compiled function, where torch forbids them."""
    source, draft, seen = spot.source, spot.draft(), histories(run, site)
    how = next((method(each) for each in spot.nearby(cst.Call) if method(each) in _MARKS), "")
    inside = [each for each in walk(source.scope(spot.node), cst.Call) if how and method(each) == how]
    sizes = {}
    for call in inside:
        given = [source.code(each.value) for each in call.args]
        if len(given) != 2 or not given[1].isdecimal() or (key := (given[0], int(given[1]))) not in seen:
            raise Unfit
        sizes[key] = seen[key]
        draft.splice(source.statement(call), [])
    for each in marked(run, site, how, sizes, draft) if sizes else ():
        yield replace(each, words="move the marks out of the compiled code, to just before its call")


def as_given(run: RunRecord, declarations: Sequence[Declaration]) -> Iterator[Edit]:
    """Each at its own place, in the words of the help."""
    drafts: dict[str, Draft] = {}
    replaced: dict[cst.BaseStatement, tuple[Draft, list[str]]] = {}
    for each in declarations:
        if not each.passed_as or (spot := chain.spot_at(run.files, each.place)) is None:
            raise Unfit
        draft = drafts.setdefault(spot.source.path, spot.draft())
        code = draft.name(_MARKS[each.how]) + each.code.removeprefix(_MARKS[each.how])
        if each.replaces:
            replaced.setdefault(spot.statement, (draft, []))[1].append(code)
        else:
            draft.insert(spot.node, code)
    for statement, (draft, lines) in replaced.items():
        draft.replace(statement, "\n".join(lines))
    words = Declarations(tuple(declarations)).action
    yield Edit(words, {path: draft.edit(words).files[path] for path, draft in drafts.items()})


def call_node(source: Source, line: int, call: pb.ObservedCall) -> cst.Call:
    for node in source.on_line(line, cst.Call):
        found = source.span(node)
        column = len(source.module.code.splitlines()[found.end.line - 1][: found.end.column].encode())
        if (found.end.line, column) == (
            call.caller.end_line,
            call.caller.end_column,
        ) or not call.caller.end_line:
            return node
    raise Unfit


def _passed(node: cst.Call, call: pb.ObservedCall, leaf: pb.Leaf) -> cst.BaseExpression | None:
    """The argument that holds a leaf. A method's own object comes first, and is not among the arguments."""
    if leaf.keyword:
        return argument(node, leaf.keyword)
    given = positional(node)
    at = leaf.position - (call.positional - len(given))
    return given[at] if 0 <= at < len(given) and not any(each.star == "*" for each in node.args) else None


def _as_variables(
    draft: Draft, node: cst.Call, call: pb.ObservedCall, names: Sequence[str]
) -> dict[str, str]:
    """Code for each leaf that can be evaluated twice. Arguments that cannot are assigned to variables first."""
    source, leaves = draft.source, {each.name: each for each in call.leaves}
    if source.above(node, cst.BaseComp) or source.above(node, cst.Lambda):
        raise Unfit
    holders = {name: _passed(node, call, leaves[name]) for name in names}
    roots = {_passed(node, call, each): each.root for each in call.leaves}
    last = max((at for at, each in enumerate(node.args) if each.value in holders.values()), default=-1)
    code = {}
    # All of those before it too, so that they are still evaluated in order.
    for value in (each.value for each in node.args[: last + 1]):
        code[value] = source.atom(value)
        if any(walk(value, cst.Call)) or any(walk(value, cst.Slice)) or any(walk(value, cst.BinaryOperation)):
            root = roots.get(value, "")
            code[value] = source.unused_name(root if root.isidentifier() else f"argument_{len(code)}", node)
            draft.insert(node, f"{code[value]} = {source.code(value)}").replace(value, code[value])
    found = {}
    for name, holder in holders.items():
        leaf = leaves[name]
        spread = [
            each.value
            for each in node.args
            if each.star == ("**" if leaf.keyword else "*") and isinstance(each.value, cst.Name)
        ]
        if holder is None and (len(spread) != 1 or (not leaf.keyword and positional(node))):
            raise Unfit
        key = f'"{leaf.keyword}"' if leaf.keyword else leaf.position
        found[name] = (code[holder] if holder else f"{source.code(spread[0])}[{key}]") + name.removeprefix(
            leaf.root
        )
    return found


def _is_there(source: Source, node: cst.Call, how: str, tensor: str, dimension: int) -> bool:
    marks = (each for each in walk(source.scope(node), cst.Call) if method(each) == how)
    return any(
        [source.code(value) for value in positional(each)[:2]] == [tensor, str(dimension)] for each in marks
    )
