"""Runs a script and says how it ended. As a program, it needs nothing of ours: `python plain_run.py SCRIPT RESULT`."""

from __future__ import annotations

import io
import json
import logging
import os
import platform
import runpy
import sys
import traceback
from typing import Any

_TORCH = f"{os.sep}torch{os.sep}"


def outcome(error: BaseException | None) -> dict[str, Any]:
    """As the fields of ScriptOutcome."""
    counts = getattr(sys.modules.get("torch._dynamo.convert_frame"), "FRAME_COMPILE_COUNTER", {})
    found = {"status": "raised" if error else "ok", "compiles": max(counts.values(), default=0)}
    if error is None:
        return found
    frames = list(traceback.walk_tb(error.__traceback__))
    inside = [frame.f_code.co_name for frame, _ in frames if _TORCH in frame.f_code.co_filename]
    message = str(error)[:4000].encode(errors="replace").decode()
    return found | {"type": type(error).__name__, "function": "".join(inside[-1:]), "message": message}


def _versions() -> dict[str, str]:
    import torch

    found = {
        "PyTorch version": torch.__version__,
        "CUDA used to build PyTorch": str(torch.version.cuda),
        "Python version": platform.python_version(),
        "OS": f"{platform.system()} ({platform.machine()})",
        "CPU capability": torch.backends.cpu.get_cpu_capability(),
    }
    if torch.cuda.is_initialized():
        found["GPU"] = torch.cuda.get_device_name()
    for name in ("triton", "sympy", "onnx", "onnxscript", "onnxruntime"):
        if name in sys.modules:
            found[name] = str(getattr(sys.modules[name], "__version__", "unknown"))
    return found


def _main(script: str, result: str) -> None:
    sys.argv, sys.path[0], raised, text = [script], os.getcwd(), None, ""
    # What TORCH_LOGS=recompiles would print. It needs no import of torch, which the script is to make itself.
    logging.getLogger("torch._dynamo.guards.__recompiles").addHandler(
        logging.StreamHandler(log := io.StringIO())
    )
    os.environ["TORCH_LOGS"] = "recompiles"
    try:
        runpy.run_path(script, run_name="__main__")
    except Exception as error:
        entry = error.__traceback__
        while entry and entry.tb_frame.f_code.co_filename != script:
            entry = entry.tb_next
        raised, text = error, "".join(traceback.format_exception(type(error), error, entry))
    text = text or log.getvalue()
    found = outcome(raised) | {"traceback": text.encode(errors="replace").decode(), "versions": _versions()}
    with open(result, "w", encoding="utf-8") as file:
        json.dump(found, file)
    # Taking torch's modules apart would take another second.
    os._exit(0)


if __name__ == "__main__":
    _main(*sys.argv[1:])
