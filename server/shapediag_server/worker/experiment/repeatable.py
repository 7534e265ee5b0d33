"""Makes two runs of a program alike where they can be, and unlike where chance could make them look alike."""

from __future__ import annotations

import contextlib
import functools
import itertools
import random
import sys
import tempfile
import time
import types
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from shapediag_proto.v1 import experiment_pb2 as pb
from shapediag_server.worker.experiment.coverage import is_own_file, real_path
from shapediag_server.worker.imports import after_import

_CLOCKS = ("time", "perf_counter", "monotonic", "process_time")
_PACE, _JUMP_SECONDS = 3, 1.37


def seed_generators() -> None:
    """Python's and NumPy's. torch's is seeded when it has loaded."""
    random.seed(0)

    def seed_numpy() -> None:
        numpy: Any = sys.modules["numpy.random"]
        numpy.seed(0)
        # default_rng() takes its seed from this.
        numpy.bit_generator.randbits = random.Random(0).getrandbits

    after_import("numpy.random", seed_numpy)


def steady_output() -> None:
    """A warning names a line, processes that print at once mix their words, and temporary names are random."""
    warnings.showwarning = lambda *args, **kwargs: None
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, ValueError):
            stream.reconfigure(line_buffering=True, write_through=False)  # type: ignore[union-attr]
    tempfile._get_candidate_names().rng.seed(0)  # type: ignore[attr-defined]


def change_clocks() -> None:
    """Every duration then differs from another run's, also when it is rounded.

    Only the user's own reading makes a clock jump, since libraries time out by theirs.
    """
    jumps = itertools.count()

    def changed(real: Callable[[], Any], unit: int) -> Callable[[], Any]:
        start, jumped = real(), 0

        @functools.wraps(real)
        def clock() -> Any:
            nonlocal jumped
            if is_own_file(sys._getframe(1).f_code.co_filename):
                jumped = next(jumps) + 1
            return type(start)(start + (real() - start) * _PACE + jumped * _JUMP_SECONDS * unit)

        return clock

    for name in _CLOCKS:
        setattr(time, name, changed(getattr(time, name), 1))
        setattr(time, f"{name}_ns", changed(getattr(time, f"{name}_ns"), 10**9))
    if timeit := sys.modules.get("timeit"):
        vars(timeit)["default_timer"] = time.perf_counter


class LineSeeds:
    """Seeds the generators at each of the user's lines, so that what one line draws does not move the next."""

    def __init__(self, old_lines: Mapping[str, pb.Lines], is_in_call: Callable[[], bool]) -> None:
        self._old_lines = {real_path(file): lines.numbers for file, lines in old_lines.items()}
        self._is_in_call, self._counts = is_in_call, Counter[object]()
        # The seed that the program chose, and the last that was set here.
        self._chosen = self._last = 0

    def start(self) -> None:
        sys.settrace(self._enter)

    def _enter(self, frame: types.FrameType, event: str, argument: object) -> Any:
        return self._step if is_own_file(frame.f_code.co_filename) and not self._is_in_call() else None

    def _step(self, frame: types.FrameType, event: str, argument: object) -> Any:
        generator = getattr(sys.modules.get("torch"), "default_generator", None)
        if event == "line" and generator:
            file, line = real_path(frame.f_code.co_filename), frame.f_lineno
            old = self._old_lines.get(file, ())
            place = file, old[line - 1] if 0 < line <= len(old) else line
            self._counts[place] += 1
            if generator.initial_seed() != self._last:
                self._chosen = generator.initial_seed()
            self._last = zlib.crc32(ascii((place, self._counts[place], self._chosen)).encode())
            sys.modules["torch"].manual_seed(self._last)
            random.seed(self._last)
            if seed_numpy := getattr(sys.modules.get("numpy.random"), "seed", None):
                seed_numpy(self._last)
        return self._step
