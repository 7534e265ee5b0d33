"""Changes source as it is loaded."""

from __future__ import annotations

import importlib.util
import linecache
import os
import runpy
import sys
from importlib.machinery import SourceFileLoader
from typing import Any


def apply_edits(edits: dict[str, list[tuple[str, str]]]) -> None:
    """To the files whose paths end so, as they are loaded from now on. Nothing on disk changes."""

    def edited(path: str) -> Any:
        key = next((key for key in edits if os.path.realpath(path).endswith(os.sep + key)), None)
        if key is None:
            return None
        with open(path, "rb") as file:
            source = importlib.util.decode_source(file.read())
        for old, new in edits[key]:
            if source.count(old) != 1:
                raise ImportError(f"{path} has changed, so the edits of {sys.argv[0]} do not fit")
            source = source.replace(old, new)
        linecache.cache[path] = len(source), None, source.splitlines(keepends=True), path
        return compile(source, path, "exec", dont_inherit=True)

    def run_edited(path: str, run_name: str = "<run_path>") -> dict[str, Any]:
        if (code := edited(path)) is None:
            return run_path(path, run_name=run_name)
        exec(code, variables := {"__name__": run_name, "__file__": path})
        return variables

    loader: Any = SourceFileLoader
    get_code, run_path = loader.get_code, runpy.run_path
    loader.get_code = lambda self, name: edited(self.path) or get_code(self, name)
    vars(runpy)["run_path"] = run_edited
