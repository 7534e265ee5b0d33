"""The ways to make a script smaller. Each pass lists changes to a tree, of which only one is then made."""

from __future__ import annotations

import ast
import copy
import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from shapediag_server.reproducers.anonymizing import USUAL_WORDS, is_telling, rounded, strings_in
from shapediag_server.reproducers.dead_code import is_seeding
from shapediag_server.reproducers.scripts import (
    DEFINITIONS,
    Slot,
    bound_names,
    dotted,
    expression,
    halves,
    imported,
    is_cause,
    is_literal_tensor,
    loaded_names,
    mark_cause,
    slots,
)

Change = Callable[[], object]
Pass = Callable[[ast.Module], Iterator[Change]]
_LONGEST_LINE, _SMALL_SIZES = 88, (2, 3, 4, 5, 6, 7, 8, 12, 16, 32)
_COMPARISON = "torch.testing.assert_close"


def drop_statements(tree: ast.Module) -> Iterator[Change]:
    """A function keeps its result, and a block its one statement, as a person would write them."""
    for holder in ast.walk(tree):
        for field in ("body", "orelse", "finalbody"):
            block = getattr(holder, field, None)
            if isinstance(block, list) and len(block) > (field == "body"):
                loose = [each for each in block if not (is_seeding(each) or isinstance(each, ast.Return))]
                for dropped in halves([each for each in loose if not is_cause(each)]):
                    yield functools.partial(_remove, block, dropped)
                yield from (functools.partial(_remove, block, [each]) for each in loose if is_cause(each))


def _remove(held: list[Any], dropped: Sequence[object]) -> None:
    held[:] = [each for each in held if not any(each is other for other in dropped)]


def drop_prints(tree: ast.Module) -> Iterator[Change]:
    """All at once. Of what is printed, the calls of the script's own functions stay."""

    def change() -> None:
        own = set(bound_names(tree))
        for slot in [each for each in slots(tree) if isinstance(each.node, ast.Expr)]:
            if dotted(getattr(slot.node.value, "func", slot.node)) == "print":
                calls = (each for each in ast.walk(slot.node) if isinstance(each, ast.Call))
                made = [each for each in calls if dotted(each.func) in own or isinstance(each.func, ast.Call)]
                slot.replace(*map(ast.Expr, made[:1]))

    yield change


def unwrap_blocks(tree: ast.Module) -> Iterator[Change]:
    for slot in slots(tree):
        node = slot.node
        if isinstance(node, (ast.If, ast.With, ast.Try, ast.For, ast.While)):
            yield functools.partial(slot.replace, *node.body)
        if isinstance(node, ast.If) and node.orelse:
            yield functools.partial(slot.replace, *node.orelse)
        if (
            isinstance(node, ast.For)
            and isinstance(node.iter, (ast.List, ast.Tuple))
            and len(node.iter.elts) == 1
        ):
            yield functools.partial(slot.replace, ast.Assign([node.target], node.iter.elts[0]), *node.body)


def use_operands(tree: ast.Module) -> Iterator[Change]:
    """`f(x)`, `x.f()` and `x + y` become `x`."""
    modules = {name for name, _ in imported(tree)} | {"self"}
    for slot in slots(tree):
        node, parts = slot.node, list[ast.expr]()
        if isinstance(node, ast.Call) and not _is_kept_whole(slot):
            if isinstance(node.func, ast.Attribute) and dotted(node.func).partition(".")[0] not in modules:
                parts.append(node.func.value)
            parts += [each for each in node.args[:2] if not isinstance(each, (ast.Constant, ast.Starred))]
        elif isinstance(node, ast.BinOp) and not _is_least_result(slot):
            parts = [each for each in (node.left, node.right) if not isinstance(each, ast.Constant)]
        elif isinstance(node, (ast.Tuple, ast.List)) and isinstance(slot.parent, ast.Return):
            parts = node.elts
        elif isinstance(node, (ast.BoolOp, ast.IfExp, ast.UnaryOp)):
            parts = [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
        elif isinstance(node, ast.Attribute) and isinstance(slot.parent, ast.Expr):
            parts = [node.value]
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            parts = [node.value] * (not dotted(node.value).endswith(".shape"))
        # `x = x` is left to `drop_statements`.
        own = list(map(dotted, slot.parent.targets)) if isinstance(slot.parent, ast.Assign) else []
        yield from (
            functools.partial(slot.replace, each)
            for each in parts
            if not dotted(each) or dotted(each) not in own
        )


def _is_least_result(slot: Slot) -> bool:
    """As in `return x + 1`."""
    is_whole = isinstance(slot.parent, (ast.Return, ast.Assign)) and isinstance(
        slot.node.op, (ast.Add, ast.Mult)
    )
    return (
        is_whole and isinstance(slot.node.left, ast.Name) and getattr(slot.node.right, "value", 0) in (1, 2)
    )


def use_arguments(tree: ast.Module) -> Iterator[Change]:
    """A function returns one of its own. A kernel that did would only disagree with its twin in another way."""
    for function in (
        each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef) and not _is_kernel(each)
    ):
        last, names = function.body[-1], [each.arg for each in function.args.args if each.arg != "self"]
        for name in names[:3] if isinstance(last, ast.Return) and not is_cause(last) else ():
            yield functools.partial(setattr, last, "value", expression(f"{name} * 2"))


def return_last_value(tree: ast.Module) -> Iterator[Change]:
    """In place of computing it for nothing, and returning something else."""
    for function in (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)):
        match function.body:
            case [
                *_,
                ast.Expr(ast.BinOp() | ast.Subscript() | ast.Call(ast.Attribute())) as last,
                ast.Return(),
            ]:
                if "_check" not in ast.unparse(last) and not _reads_size(last, _size_variables(tree)):
                    yield functools.partial(_return, function, last)


def _return(function: ast.FunctionDef, last: ast.Expr) -> None:
    function.body[-2:] = [ast.Return(last.value)]
    mark_cause(function.body[-1], is_cause(last))


def _is_kernel(function: ast.FunctionDef) -> bool:
    return any(
        word in ast.unparse(each) for each in function.decorator_list for word in ("library", "register_")
    )


def _is_kept_whole(slot: Slot) -> bool:
    name = dotted(slot.node.func)
    return (
        isinstance(slot.parent, ast.Raise)
        or name.endswith(("compile", "export", "__init__", "Dim", _COMPARISON))
        or is_seeding(slot.statement)
    )


def drop_items(tree: ast.Module) -> Iterator[Change]:
    """Keywords, decorators, and the items of literals."""
    for _, _, node, statement in slots(tree):
        if isinstance(node, ast.Call) and dotted(node.func) != _COMPARISON:
            # Without these it would be Inductor, and floats.
            loose = [each for each in node.keywords if each.arg not in ("backend", "dtype")]
            yield from (functools.partial(_remove, node.keywords, each) for each in halves(loose))
        elif isinstance(node, DEFINITIONS):
            decorators = [each for each in node.decorator_list if not dotted(each).endswith("method")]
            yield from (functools.partial(_remove, node.decorator_list, [each]) for each in decorators)
        elif isinstance(node, ast.Dict):
            yield from (functools.partial(_drop_entries, node, at) for at in halves(range(len(node.keys))))
        elif isinstance(node, (ast.List, ast.Tuple)) and _is_sequence(node, statement):
            yield from (functools.partial(_remove, node.elts, each) for each in list(halves(node.elts))[1:])


def _is_sequence(node: ast.List | ast.Tuple, statement: ast.AST) -> bool:
    return isinstance(node.ctx, ast.Load) and (
        isinstance(node, ast.List) or getattr(statement, "iter", 0) is node
    )


def _drop_entries(node: ast.Dict, positions: Sequence[int]) -> None:
    for at in reversed(positions):
        del node.keys[at], node.values[at]


def drop_parameters(tree: ast.Module) -> Iterator[Change]:
    for function in (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)):
        own, used = [each for each in function.args.args if each.arg != "self"], loaded_names(function)
        for at in (at for at, each in enumerate(own) if each.arg not in used):
            yield functools.partial(_drop_parameter, tree, function, own, at)


def _drop_parameter(tree: ast.Module, function: ast.FunctionDef, own: list[ast.arg], at: int) -> None:
    """With its argument in whatever may be a call of it, an example for it or a declaration of that."""
    name, defaults, foreign = own[at].arg, function.args.defaults, {name for name, _ in imported(tree)}
    others = {each.name for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)} - {function.name}
    least = len(own) - len(defaults)
    for slot in slots(tree):
        node, callee = slot.node, dotted(getattr(slot.node, "func", slot.node))
        if isinstance(node, ast.Call) and callee.partition(".")[0] not in {*foreign, *others, "range"}:
            is_class = callee.rpartition(".")[2][:1].isupper()
            if is_class == (function.name == "__init__") and (
                "." not in callee or callee[:5] == "self." or not callee.strip(".")
            ):
                node.keywords = [each for each in node.keywords if each.arg != name]
                del node.args[at : at + (least <= len(node.args) <= len(own))]
        elif isinstance(node, ast.Tuple) and function.name != "__init__" and isinstance(node.ctx, ast.Load):
            is_example = isinstance(slot.parent, (ast.Assign, ast.keyword)) or dotted(
                getattr(slot.parent, "func", node)
            ).endswith("export")
            del node.elts[at : at + (is_example and len(node.elts) == len(own))]
    del defaults[at - least : at - least + (at >= least)]
    function.args.args.remove(own[at])


def use_values(values: Callable[[], Mapping[int, str]], tree: ast.Module) -> Iterator[Change]:
    """An expression becomes a literal, or a made-up tensor, like the value that it had.

    A size that a function reads stays, since a constant in its place would make it another failure.
    """
    codes = {node: code for at, node in enumerate(ast.walk(tree)) if (code := values().get(at))}
    sizes = _size_variables(tree)
    functions = (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef))
    inside = {node for each in functions if each.name != "__init__" for node in ast.walk(each)}
    in_kernel = {
        node
        for each in inside
        if isinstance(each, ast.FunctionDef) and _is_kernel(each)
        for node in ast.walk(each)
    }
    for slot in (each for each in slots(tree) if each.node not in in_kernel):
        code = "None" if isinstance(slot.parent, ast.Expr) else codes.get(slot.node, "None")
        if code != "None" and (
            "torch." in code or slot.node not in inside or not _reads_size(slot.node, sizes)
        ):
            yield functools.partial(slot.replace, expression(code))


def use_made_up_data(values: Callable[[], Mapping[int, str]], tree: ast.Module) -> Iterator[Change]:
    """A literal tensor becomes a like one, or else one with the same pattern: [7, 3, 7] becomes [1, 0, 1]."""
    positions = {node: at for at, node in enumerate(ast.walk(tree))}
    for slot in (each for each in slots(tree) if is_literal_tensor(each.node)):
        if code := values().get(positions[slot.node]):
            yield functools.partial(slot.replace, expression(code))
        numbers = [each for each in ast.walk(slot.node.args[0]) if isinstance(each, ast.Constant)]
        yield functools.partial(_use_ranks, [each for each in numbers if type(each.value) in (int, float)])


def _use_ranks(numbers: list[Any]) -> None:
    ordered = sorted({each.value for each in numbers})
    for each in numbers:
        each.value = type(each.value)(ordered.index(each.value))


def _size_variables(tree: ast.Module) -> set[str]:
    found: set[str] = set()
    for node in (slot.node for slot in slots(tree) if isinstance(slot.node, ast.Assign)):
        found.update(bound_names(node) if _reads_size(node.value, found) else ())
    return found


def _reads_size(node: ast.AST, variables: set[str]) -> bool:
    attributes = {each.attr for each in ast.walk(node) if isinstance(each, ast.Attribute)}
    return bool(
        attributes & {"shape", "size", "numel", "item"} or {*variables, "len"} & {*loaded_names(node)}
    )


def inline_functions(tree: ast.Module) -> Iterator[Change]:
    """Where one only returns an expression."""
    functions = {
        each.name: each
        for each in ast.walk(tree)
        if isinstance(each, ast.FunctionDef) and not each.decorator_list
        if len(each.body) == 1 and isinstance(each.body[0], ast.Return) and each.body[0].value
    }
    for slot in slots(tree):
        is_plain_call = isinstance(slot.node, ast.Call) and not slot.node.keywords
        if is_plain_call and (function := functions.get(dotted(slot.node.func).removeprefix("self."))):
            yield functools.partial(_inline_call, slot, function)


def _inline_call(slot: Slot, function: ast.FunctionDef) -> None:
    returned, names = (
        copy.deepcopy(function.body[0]),
        [each.arg for each in function.args.args if each.arg != "self"],
    )
    given = dict(zip(reversed(names), reversed(function.args.defaults), strict=False))
    given |= dict(zip(names, slot.node.args, strict=False))
    for each in list(slots(returned)):
        if isinstance(each.node, ast.Name) and each.node.id in given:
            each.replace(copy.deepcopy(given[each.node.id]))
    slot.replace(returned.value)  # type: ignore[attr-defined]
    mark_cause(slot.statement, is_cause(slot.statement) or is_cause(returned))


def inline_variables(tree: ast.Module) -> Iterator[Change]:
    """All that can be at once, and then each."""
    yield functools.partial(_inline_all, tree)
    yield from _inlinings(tree)


def _inline_all(tree: ast.Module) -> None:
    while change := next(_inlinings(tree), None):
        change()


def _inlinings(tree: ast.Module) -> Iterator[Change]:
    """Of a variable that is set once and read once in its scope, where the line stays short."""
    for scope in (each for each in ast.walk(tree) if isinstance(each, (ast.Module, ast.FunctionDef))):
        every = list(slots(scope))
        stores, loads = Counter(bound_names(scope)), Counter(loaded_names(scope))
        reads = {
            each.node.id: each
            for each in every
            if isinstance(each.node, ast.Name) and isinstance(each.node.ctx, ast.Load)
        }
        for slot in every:
            node = slot.node
            name = dotted(node.targets[0]) if isinstance(node, ast.Assign) else ""
            if (
                stores[name] != 1
                or loads[name] != 1
                or not any(each is reads[name].statement for each in getattr(slot.parent, slot.field))
            ):
                continue
            line = ast.unparse(ast.fix_missing_locations(reads[name].statement)).partition("\n")[0]
            is_short = len(line) + len(ast.unparse(node.value)) + 8 * (scope is not tree) <= _LONGEST_LINE
            makes_callable = dotted(getattr(node.value, "func", node)).endswith(("compile", "export"))
            if is_short and not makes_callable and not isinstance(reads[name].statement, DEFINITIONS):
                yield functools.partial(_inline_variable, slot, reads[name])


def _inline_variable(assignment: Slot, read: Slot) -> None:
    mark_cause(read.statement, is_cause(read.statement) or is_cause(assignment.node))
    read.replace(assignment.node.value)
    assignment.replace()


def use_quicker_backend(tree: ast.Module) -> Iterator[Change]:
    for node in compile_calls(tree):
        given = next(
            (each.value for each in node.keywords if each.arg == "backend"), ast.Constant("inductor")
        )
        quicker = {"inductor": ("eager", "aot_eager"), "aot_eager": ("eager",)}.get(
            getattr(given, "value", ""), ()
        )
        yield from (functools.partial(set_backend, node, each) for each in quicker)


def compile_calls(tree: ast.Module) -> list[ast.Call]:
    """A bare decorator is made a call."""
    for slot in slots(tree):
        if slot.field == "decorator_list" and dotted(slot.node) == "torch.compile":
            slot.replace(ast.Call(slot.node, [], []))
    return [
        each for each in ast.walk(tree) if isinstance(each, ast.Call) and dotted(each.func) == "torch.compile"
    ]


def set_backend(call: ast.Call, backend: str) -> None:
    others = ("backend",) if backend == "inductor" else ("backend", "mode", "options")
    call.keywords = [
        ast.keyword("backend", ast.Constant(backend)),
        *(each for each in call.keywords if each.arg not in others),
    ]


def use_plain_numbers(tree: ast.Module) -> Iterator[Change]:
    """Each number changes wherever it stands, since sizes must go on agreeing."""
    constants: list[Any] = [each.node for each in slots(tree) if isinstance(each.node, ast.Constant)]
    numbers = {each.value for each in constants if type(each.value) is int}
    for value in sorted({each.value for each in constants if type(each.value) in (int, float)}, reverse=True):
        others: list[Any] = [0.5, 2.0] if is_telling(value) else []
        if type(value) is int:
            free = [each for each in _SMALL_SIZES if each not in numbers and each < value]
            largest = max((each for each in numbers if each <= _SMALL_SIZES[-2]), default=0)
            above, divisors = (
                [each for each in free if each > largest],
                [each for each in free if not value % each],
            )
            others = [*free[:1], *above[:1], *divisors[-1:]] if value > _SMALL_SIZES[-2] else []
        for other in dict.fromkeys([*others, *[rounded(value)] * is_telling(value)]):
            yield functools.partial(_set_all, constants, value, other)


def use_made_up_strings(tree: ast.Module) -> Iterator[Change]:
    """torch's source may have one of the user's strings by chance."""
    texts = [
        each.node for each in strings_in(tree) if not isinstance(each.parent, (ast.keyword, ast.JoinedStr))
    ]
    own = {*bound_names(tree), *USUAL_WORDS}
    for count, text in enumerate(dict.fromkeys(each.value for each in texts)):
        if isinstance(text, str) and text not in own and "name" not in text and "->" not in text:
            yield functools.partial(_set_all, texts, text, f"name{len(texts) + count}")


def _set_all(constants: Sequence[ast.Constant], old: object, new: Any) -> None:
    for each in constants:
        if type(each.value) is type(old) and each.value == old:
            each.value = new
