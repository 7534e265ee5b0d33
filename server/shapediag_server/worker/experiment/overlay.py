"""Makes imports, and whatever else reads a file, find edited content under the real path."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from typing import Any

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.worker.experiment.shadow import Shadow


def lay(order: pb.ExperimentOrder, files: Shadow) -> None:
    edited = {os.path.realpath(path): content for path, content in order.overlay.items()}
    deleted = set(map(os.path.realpath, order.deleted))
    names = set(map(os.path.basename, (*order.overlay, *edited, *order.deleted)))
    for path, content in (*order.overlay.items(), *edited.items()):
        files.put(path, content)
    loader: Any = SourceFileLoader
    get_code = loader.get_code

    def get_edited_code(self: Any, name: str) -> Any:
        path = os.path.realpath(self.path) if os.path.basename(self.path) in names else ""
        if path in deleted:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if path not in edited:
            return get_code(self, name)
        files.put(self.path, edited[path])
        # Cached bytecode is neither read nor written.
        return self.source_to_code(edited[path], self.path)

    loader.get_code = get_edited_code
    sys.meta_path.append(_AddedFiles(edited))


class _AddedFiles:
    def __init__(self, edited: Mapping[str, bytes]) -> None:
        self._edited = edited

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        last = name.rpartition(".")[2]
        for folder in path or sys.path:
            for file in (f"{last}.py", os.path.join(last, "__init__.py")):
                if (whole := os.path.join(os.path.realpath(folder), file)) in self._edited:
                    return importlib.util.spec_from_file_location(name, whole)
        return None
