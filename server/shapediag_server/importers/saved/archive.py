"""What a .pt2 archive says of each program's inputs."""

from __future__ import annotations

import json
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from shapediag_proto.tracefile import Expr, TraceFormatError
from shapediag_server.importers.rows import read
from shapediag_server.torchtext.sympy_names import from_srepr

# The second is where torch kept it until 2.7.
_MODEL = re.compile(r"(?P<root>.*)models/(?P<name>[^/]+)\.json|serialized_exported_program\.json")
_MAX_JSON_BYTES = 1 << 30


class Size(NamedTuple):
    expr: Expr
    example: int


class Argument(NamedTuple):
    source: str
    # Its position among the flattened arguments, by which strict export's guards name it.
    position: int
    sizes: list[Size]
    is_tensor: bool


@dataclass(frozen=True)
class SavedProgram:
    function: str
    torch_version: str
    arguments: list[Argument]
    # By symbol, or by the text of a size that is derived from one.
    ranges: dict[str, tuple[int | None, int | None]]
    # Python, on sources. None if this torch saved none.
    guards: list[str] | None
    # torch generates the function that checks the guards only for a program that has its example inputs.
    checks_guards: bool
    asserts: list[Expr]


def read_programs(archive: zipfile.ZipFile) -> Iterator[SavedProgram]:
    sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    models = list(filter(None, map(_MODEL.fullmatch, sizes)))
    if not models and any("/aotinductor/" in name for name in sizes):
        raise TraceFormatError(
            "an AOTInductor package, which keeps no guards; name the program that it was made from"
        )
    if not models:
        raise TraceFormatError("an archive that holds no exported program")
    for model in models:
        if sizes[model[0]] > _MAX_JSON_BYTES:
            raise TraceFormatError(f"a saved program whose graph is over {_MAX_JSON_BYTES >> 20:,} MiB")
        document, name = json.loads(archive.read(model[0])), model["name"] or "model"
        ranges = document["range_constraints"]
        yield SavedProgram(
            function="forward" if name == "model" else name,
            torch_version=document.get("torch_version", ""),
            arguments=list(_arguments(document["graph_module"])),
            ranges={
                symbol: (_end(each["min_val"]), _end(each["max_val"])) for symbol, each in ranges.items()
            },
            guards=document.get("guards_code"),
            checks_guards=bool(sizes.get(f"{model['root']}data/sample_inputs/{name}.pt")),
            asserts=list(_asserts(document["graph_module"]["graph"])),
        )


def _arguments(module: Any) -> Iterator[Argument]:
    graph, signature = module["graph"], module["module_call_graph"][0]["signature"]
    specs = [
        each for each in module["signature"]["input_specs"] if each.keys() & {"user_input", "constant_input"}
    ]
    positional, keywords = json.loads(signature["in_spec"])[1]["children_spec"]
    count = len(positional["children_spec"])
    names = (signature.get("forward_arg_names") or [f"args_{index}" for index in range(count)])[:count]
    named = zip(
        [*names, *json.loads(keywords["context"])],
        [*positional["children_spec"], *keywords["children_spec"]],
        strict=True,
    )
    fields = module.get("treespec_namedtuple_fields", {})
    leaves = [leaf for name, tree in named for leaf in _leaves(f"L[{name!r}]", tree, fields)]
    for position, (source, spec) in enumerate(zip(leaves, specs, strict=True)):
        match spec.get("user_input", {}).get("arg") or spec["constant_input"]["value"]:
            case {"as_tensor": {"name": name}}:
                yield Argument(
                    source, position, list(map(_size, graph["tensor_values"][name]["sizes"])), True
                )
            case {"as_sym_int": {"as_name": name}}:
                yield Argument(source, position, [_size(graph["sym_int_values"][name])], False)
            case {"as_int": _} as constant:
                yield Argument(source, position, [_size(constant)], False)


def _leaves(path: str, tree: Any, tuple_fields: Any) -> Iterator[str]:
    """The source of each leaf of a pytree."""
    kind, children = tree["type"], tree["children_spec"]
    if kind is None:
        yield path
        return
    steps = [f"[{index}]" for index in range(len(children))]
    if kind in ("builtins.dict", "collections.OrderedDict"):
        steps = [f"[{key!r}]" for key in json.loads(tree["context"])]
    elif kind == "collections.namedtuple" and tree["context"] in tuple_fields:
        steps = [f".{name}" for name in tuple_fields[tree["context"]]["field_names"]]
    elif str(tree["context"]).startswith('[["') and len(names := json.loads(tree["context"])[0]) == len(
        children
    ):
        # A dataclass: its fields that are set, then those that are None.
        steps = [f".{name}" for name in names]
    for step, child in zip(steps, children, strict=True):
        yield from _leaves(path + step, child, tuple_fields)


def _size(value: Any) -> Size:
    if "as_int" in value:
        return Size(Expr.integer(number := _int64(value["as_int"])), number)
    # A size that was declared unbacked has no example.
    hint = value["as_expr"].get("hint") or {"as_int": 2}
    return Size(_expr(value), _int64(hint["as_int"]))


def _int64(value: Any) -> int:
    if not isinstance(value, int) or not -(2**63) <= value < 2**63:
        raise ValueError(f"{value!r:.40} is no size")
    return value


def _end(value: Any) -> int | None:
    # A derived Dim's upper end can lie beyond every size.
    return None if value is None or (isinstance(value, int) and value >= 2**63) else _int64(value)


def _expr(value: Any) -> Expr:
    return read(from_srepr(value["as_expr"]["expr_str"]))


def _asserts(graph: Any) -> Iterator[Expr]:
    for node in graph["nodes"]:
        if "._assert_scalar." in node["target"]:
            name = node["inputs"][0]["arg"].get("as_sym_bool", {}).get("as_name")
            if "as_expr" in (value := graph["sym_bool_values"].get(name, {})):
                yield _expr(value)
