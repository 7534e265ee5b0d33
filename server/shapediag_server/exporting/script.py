"""The script that the user gets: it makes the export with plain torch, and loads it."""

from __future__ import annotations

import ast
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from shapediag_proto.v1 import exporting_pb2 as pb
from shapediag_proto.v1.job_pb2 import JobSpec
from shapediag_server.exporting import declarations
from shapediag_server.exporting.literals import Code, source
from shapediag_server.exporting.plans import Part
from shapediag_server.worker import launch

_RUNTIME = Path(launch.__file__).parent / "experiment/exporting/runtime"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def script_name(output: str) -> str:
    return f"{Path(output).stem}_export.py"


@dataclass
class Script:
    spec: JobSpec
    calls: pb.ModuleCalls
    # By the end of a file's path: pieces of its source, and what takes their place.
    edits: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    # It has a wrapper even where none is needed.
    is_wrapped: bool = False

    @property
    def is_onnx(self) -> bool:
        return self.spec.export.output.endswith(".onnx")

    def is_plain(self, parts: Sequence[Part]) -> bool:
        """Whether the module itself is exported, with no wrapper and no choice of program."""
        if self.is_onnx or self.is_wrapped or [len(each.programs) for each in parts] != [1]:
            return False
        space, form = parts[0].space, parts[0].space.form
        numbers = (each for each in form.leaves if not each.dtype.startswith("torch."))
        named = set(re.findall(r"(?:^|, )(\w+)", form.signature))
        return (
            form.needs_no_wrapper
            and not parts[0].programs[0].not_one
            and all(declarations.constant_of(space, each) is not None for each in numbers)
            and ast.literal_eval(form.arguments).keys()
            <= named - {"args", "kwargs", "module", "given", "tensors", "torch", "type", "locals"}
        )

    def keys(self, parts: Sequence[Part]) -> list[str]:
        """For each program, a text that differs if it must be traced again."""
        return [
            repr(
                (
                    self.is_plain(parts),
                    part.space.position,
                    part.space.base,
                    part.space.sizes,
                    part.space.floats,
                    each.example,
                    each.static,
                    each.size_oblivious,
                )
            )
            for part in parts
            for each in part.programs
        ]

    def text(self, parts: Sequence[Part], *, may_specialize: bool = False, at: str = "") -> str:
        """With `may_specialize`, a size may become static. `at` is its folder, if not the export's."""
        spec, is_plain = self.spec, self.is_plain(parts)
        is_unsavable = not self.is_onnx and any(
            each.traced.is_unsavable for part in parts for each in part.programs
        )
        copied = (
            ["edits"] * bool(self.edits)
            + ["arithmetic"] * is_unsavable
            + ["encoders"] * bool(self.calls.fast_encoders)
            + (
                []
                if is_plain
                else [
                    "plain",
                    "programs",
                    "wrapping",
                    "serving",
                    *(("onnx_rounding", "onnx_files") if self.is_onnx else ("pt2_files",)),
                ]
            )
        )
        runtime = [_split((_RUNTIME / f"{name}.py").read_text()) for name in copied]
        libraries = {
            name for part in parts for each in part.programs for name in each.traced.operator_modules
        }
        lines = (
            declarations.plain_export(parts[0])
            if is_plain
            else (line for part in parts for line in ("", *declarations.wrapped_call(part)))
        )
        folder = at or os.path.dirname(os.path.join(spec.working_directory, spec.export.output))
        text = _TEMPLATES.get_template("script.py.jinja").render(
            calls=self.calls,
            spec=spec,
            is_plain=is_plain,
            is_unsavable=is_unsavable,
            output=os.path.basename(spec.export.output),
            working_directory=os.path.relpath(spec.working_directory, folder),
            file=self._from_working_directory(spec.script or spec.attribute.file),
            imports="{imports}",
            needed_to_load=sorted(libraries | set(parts[0].space.form.imports if is_plain else ())),
            declarations="\n".join(f"    {line}".rstrip() for line in lines).strip("\n"),
            size_oblivious=parts[0].programs[0].size_oblivious,
            edits=self.edits and source(self.edits),
            runtime=[code for _, code in runtime],
            source=source,
            **(_plain_call(parts[0].space.form) if is_plain else {}),
        )
        wanted = {line for imports, _ in runtime for line in imports} | {
            "import torch",
            "from torch.export import Dim",
            "from pathlib import Path",
        }
        wanted |= {
            f"import {name}"
            for name in ("contextlib", "os", "runpy", "sys", "torch.fx.experimental._config")
            if f"{name}." in text
        }
        text = text.replace("{imports}", _import_block(wanted), 1)
        return text.replace("Dim.DYNAMIC(", "Dim.AUTO(") if may_specialize else text

    def _from_working_directory(self, path: str) -> str:
        return os.path.relpath(path, self.spec.working_directory) if os.path.isabs(path) else path


def _plain_call(form: pb.CallForm) -> dict[str, str]:
    """How `load` passes the module's arguments on, and the defaults at which it was exported."""
    arguments, defaults = ast.literal_eval(form.arguments), ast.literal_eval(form.defaults)
    function = ast.parse(f"def forward({form.signature}): ...").body[0]
    assert isinstance(function, ast.FunctionDef)
    given = function.args
    others = {
        each.arg: defaults.get(each.arg, Code("..."))
        for each in (*given.posonlyargs, *given.args, *given.kwonlyargs)
        if each.arg not in arguments
    }
    others |= {each.arg: empty for each, empty in ((given.vararg, ()), (given.kwarg, {})) if each}
    return {
        "tensors": source(
            [
                Code(f"({each.name}, {each.dtype}, {len(form.calls[0].sizes[each.name].sizes)})")
                for each in form.leaves
                if each.dtype.startswith("torch.")
            ],
            2,
            len("tensors = "),
        ),
        "signature": form.signature,
        "passed": ", ".join(name if name in form.positional else f"{name}={name}" for name in arguments),
        "unused": source(others, 1, len("defaults = ")) if others else "",
    }


def _split(module: str) -> tuple[list[str], str]:
    """Its imports from outside, and the code after them."""
    imports = [each for each in ast.parse(module).body if isinstance(each, (ast.Import, ast.ImportFrom))]
    lines = [ast.unparse(each) for each in imports if "shapediag" not in ast.unparse(each)]
    return lines, "".join(module.splitlines(keepends=True)[imports[-1].end_lineno :]).strip("\n")


def _import_block(lines: set[str]) -> str:
    taken: dict[str, set[str]] = {}
    for found in filter(None, (re.fullmatch(r"from (\S+) import (.+)", line) for line in lines)):
        taken.setdefault(found[1], set()).update(found[2].split(", "))
    merged = sorted(line for line in lines if line.startswith("import ")) + [
        f"from {module} import {', '.join(sorted(names))}" for module, names in sorted(taken.items())
    ]

    def group(line: str) -> int:
        package = line.split()[1].partition(".")[0]
        return 0 if package == "__future__" else 1 if package in sys.stdlib_module_names else 2

    return "\n\n".join(
        filter(None, ("\n".join(line for line in merged if group(line) == at) for at in range(3)))
    )
