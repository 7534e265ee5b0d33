"""Finds the source that a server needs to run a target, by reading imports and running nothing."""

from __future__ import annotations

import ast
import os
import sysconfig
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from shapediag_proto.errors import Error
from shapediag_proto.v1 import service_pb2 as pb


def attach_sources(spec: pb.JobSpec, include: Sequence[str | os.PathLike[str]], limits: pb.Limits) -> None:
    files = _imported_files(spec)
    if spec.zoo.is_folder:
        files.add(Path(os.path.abspath(spec.zoo.name), "config.json"))
    for given in include:
        path = Path(os.path.abspath(given))
        if not path.exists():
            raise Error(f"--include: no such file: {os.fspath(given)}", "NOT_FOUND")
        files.update(_files_under(path) if path.is_dir() else [path])
    try:
        # Checked here too, so that a stray data set is refused before it is read.
        size = sum(file.stat().st_size for file in files)
        if 0 < limits.bundle_bytes < size or 0 < limits.bundle_files < len(files):
            raise Error(
                f"the target needs {len(files):,} files of {size:,} bytes; "
                f"the server's limit is {limits.bundle_files:,} files and {limits.bundle_bytes:,} bytes",
                "RESOURCE_EXHAUSTED",
            )
        for file in sorted(files):
            spec.files.add(path=file.relative_to(file.anchor).as_posix(), content=file.read_bytes())
    except OSError as error:
        raise Error.from_os(f"read {error.filename}", error) from None


def _files_under(directory: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(directory):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__pycache__"))]
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from (path for path in paths if path.is_file())


def _imported_files(spec: pb.JobSpec) -> set[Path]:
    if spec.HasField("zoo"):
        return set()
    installed = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    entries = map(os.path.abspath, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    spec.import_paths.extend(entry for entry in entries if not entry.startswith(installed))
    roots = [Path(entry) for entry in spec.import_paths]
    if spec.script:
        # Python looks for a linked script's modules beside the file that it points to.
        if os.path.realpath(spec.script) != os.path.abspath(spec.script):
            spec.script = os.path.realpath(spec.script)
        script = Path(os.path.abspath(spec.script))
        pending = [script / "__main__.py" if script.is_dir() else script]
        roots.insert(0, pending[0].parent)
    elif spec.attribute.file:
        pending = [Path(os.path.abspath(spec.attribute.file))]
        top = pending[0].parent
        while (top / "__init__.py").is_file():
            pending.append(top / "__init__.py")
            top = top.parent
        roots[:0] = [top, pending[0].parent, Path.cwd()]
    else:
        roots.insert(0, Path.cwd())
        pending = _resolve(f"{spec.module}.__main__" if spec.module else spec.attribute.module, roots)
        if spec.module in ("torch.distributed.run", "pytest"):
            # What these run is named in their arguments.
            named = (Path(os.path.abspath(each.partition("::")[0])) for each in spec.args)
            scripts = [path for path in named if path.suffix == ".py" and path.is_file()]
            pending, roots = pending + scripts, [*(path.parent for path in scripts), *roots]
    found: set[Path] = set()
    while pending:
        file = pending.pop()
        if file not in found:
            found.add(file)
            pending += _imports_of(file, roots)
    return found


def _resolve(module: str, roots: Sequence[Path]) -> list[Path]:
    """The files that importing `module` would run, its parent packages included."""
    files: list[Path] = []
    for part in module.split("."):
        candidates = (path for root in roots for path in (root / part / "__init__.py", root / f"{part}.py"))
        file = next((path for path in candidates if os.path.isfile(path)), None)
        files += [file] if file else []
        roots = (
            [file.with_name(part) if file.stem == part else file.parent]
            if file
            else [r / part for r in roots]
        )
    return files


def _imports_of(file: Path, roots: Sequence[Path]) -> Iterator[Path]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):
        # The server's Python, which may be newer, has the last word on syntax.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _resolve(alias.name, roots)
        elif isinstance(node, ast.ImportFrom):
            bases = file.parents[node.level - 1 : node.level] if node.level else roots
            for alias in node.names:
                yield from _resolve(f"{node.module}.{alias.name}" if node.module else alias.name, bases)
