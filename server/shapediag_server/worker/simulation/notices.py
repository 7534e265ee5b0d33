"""What a simulation owns up to: its assumptions, and the failures that are its own and not the program's."""

from __future__ import annotations

import os
import re
import traceback
from typing import TYPE_CHECKING

import torch

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.inspection.exceptions import chain_of
from shapediag_server.probe.inspection.owners import is_users
from shapediag_server.torchtext.messages.classify import classify

if TYPE_CHECKING:
    from shapediag_server.probe import Recorder

_OUR_FOLDER = os.path.dirname(__file__) + os.sep
_ABOUT_DEVICES = re.compile(
    r"NVIDIA driver|CUDA driver|CUDA error|CUDA GPUs|libcuda|NCCL|Backend doesn't support|getCurrentStream"
    r"|'CPU' backend|device type cpu|CUDA (?:tensor|device)|on (?:cpu|cuda)|same device|expected device",
    re.IGNORECASE,
)
_COMPILER_FAILURES = ("BackendCompilerFailed", "InductorError", "InternalTorchDynamoError")
_DEVICE_CHECK = re.compile(r"\.device\b|\.is_cuda\b")


def _headline(error: BaseException) -> str:
    first = next(iter(str(error).strip().splitlines()), "").partition(". ")[0]
    return f"{type(error).__name__}: {first[:160]}".removesuffix(": ")


def _about_shapes(chain: list[BaseException]) -> bool:
    matches = (classify(f"{type(each).__name__}: {each}") for each in chain)
    return any(match and match.certain and match.kind != "not_shape" for match in matches)


def _about_devices(error: BaseException) -> bool:
    frames = traceback.extract_tb(error.__traceback__)
    checked = isinstance(error, AssertionError) and frames and _DEVICE_CHECK.search(frames[-1].line or "")
    return bool(checked or _ABOUT_DEVICES.search(str(error).strip().partition("\n")[0]))


class Notices:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._assumed: set[str] = set()
        self._skipped = ""

    def assume(self, assumption: str) -> None:
        if assumption not in self._assumed:
            self._assumed.add(assumption)
            self._recorder.note_header(pb.Header(assumptions=[assumption]))

    def skipped(self, what: str) -> None:
        self._skipped = what
        self.assume(f"{what} is not launched, so its results hold arbitrary values")

    def excuse_codegen(self, error: Exception, direction: str) -> bool:
        """Whether the program may go on without this graph's code.

        A shape error would strike on a GPU too, and so would one from the program's own pass or lowering.
        """
        chain = chain_of(error)
        raised_in = traceback.extract_tb(chain[-1].__traceback__)[-1:]
        by_program = raised_in and is_users(raised_in[0].filename) and not _about_devices(chain[-1])
        if by_program or _about_shapes(chain):
            return False
        compile_id = torch._guards.CompileContext.current_compile_id()
        self._recorder.note_gap(
            f"simulated code generation failed for the {direction} graph of {compile_id}, so some of its"
            f" guards and kernels are missing ({_headline(chain[-1])})"
        )
        return True

    def limit_behind(self, error: BaseException) -> str:
        """Why the simulation, and not the program, may be at fault for the error that ended it; else empty."""
        chain = chain_of(error)
        if _about_shapes(chain):
            if self._skipped:
                self._recorder.note_gap(f"the error may come from the arbitrary results of {self._skipped}")
            return ""
        frames = [frame for each in chain for frame in traceback.extract_tb(each.__traceback__)[::-1]]
        line = next((frame for frame in frames if is_users(frame.filename)), None)
        where = f"{os.path.basename(line.filename)}:{line.lineno}" if line else "the program"
        if culprit := next(filter(_about_devices, reversed(chain)), None):
            return f"{where} needs a real GPU, and cannot be simulated ({_headline(culprit)})"
        innermost = traceback.extract_tb(chain[-1].__traceback__)[-1:]
        path = innermost[0].filename if innermost else ""
        in_compiler = any(type(each).__name__ in _COMPILER_FAILURES for each in chain) and not is_users(path)
        if in_compiler or (path.startswith(_OUR_FOLDER) and innermost[0].name != "replacement"):
            self._recorder.note_gap(f"the error at {where} may be the simulation's, and not occur on a GPU")
        elif self._skipped:
            self._recorder.note_gap(f"the error may come from the arbitrary results of {self._skipped}")
        return ""
