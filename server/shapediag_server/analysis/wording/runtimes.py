"""The things that run a graph unchecked, by the user's words for them."""

from __future__ import annotations

from collections.abc import Iterable

from shapediag_server.analysis.model.export.runtimes import AOTI, MODULE, ONNX, Runtime
from shapediag_server.analysis.wording.phrases import listed

_NAMES = {ONNX: "the ONNX file", AOTI: "the AOTInductor package", MODULE: "the exported module"}


def runtime_names(runtimes: Iterable[Runtime]) -> str:
    return listed(_NAMES.get(each.kind, "the compiled function") for each in runtimes)
