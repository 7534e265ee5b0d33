"""The text of each source file as it was loaded, which need not be what is on disk now.

Files are not read through linecache. Filling it would change what torch and tracebacks are later given.
"""

from __future__ import annotations

import ast
import functools
import gc
import hashlib
import importlib.util
import io
import linecache
import os
import re
import sys
import time
import types
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from shapediag_server.probe.inspection.frames import is_rewritten, outward
from shapediag_server.probe.inspection.lookup import own
from shapediag_server.torchtext import frames

# File times are coarser than the clock.
_SLACK_SECONDS = 0.05
# Python would warn the user again of each invalid escape, so those lose their backslash.
_ESCAPE = re.compile(rb"""(\\[\\'"\r\nabfnrtvxNuU0-7])|\\""")


@dataclass(eq=False)
class _Text:
    # None if the file no longer held the code that runs.
    content: bytes | None
    # The state of the file when that was last looked into.
    state: tuple[object, ...]
    lines: Sequence[str] = ()
    digest: str = ""


def _process_start() -> float:
    try:
        ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
        age = time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")
    except (OSError, AttributeError, ValueError, IndexError):
        age = time.process_time()
    return time.time() - age - _SLACK_SECONDS


_STARTED = _process_start()
# Loaded code belongs to the process, and so outlasts a recording.
_texts: dict[str, _Text] = {}
_kept: dict[str, bytes] = {}


def keep(path: str, content: bytes) -> None:
    """Take this for what was loaded."""
    _kept[path] = content
    _texts.pop(path, None)


def lines(path: str) -> Sequence[str]:
    """Empty for a file that changed. Text that is in no file, such as a notebook's cell, is in linecache."""
    text = _text(path)
    return linecache.getlines(path) if text is None else text.lines


def line(path: str, number: int) -> str:
    every = lines(path)
    return every[number - 1] if 0 < number <= len(every) else ""


def digest(path: str) -> str:
    text = _text(path)
    return text.digest if text else ""


def is_lost(path: str) -> bool:
    """Whether the file changed before its text was taken."""
    text = _text(path)
    return text is not None and text.content is None


def refresh() -> None:
    """Follow the modules that were edited and then loaded again."""
    specs = functools.cache(_specs)
    for path, text in list(_texts.items()):
        if (state := _state(path, specs)) != text.state:
            text.state = state
            if text.content is None or not _is_running(text.content, path):
                _texts[path] = _taken(path)


def _text(path: str) -> _Text | None:
    if path not in _texts and (path in _kept or os.path.isfile(path)):
        _texts[path] = _taken(path)
    return _texts.get(path)


def _specs() -> dict[str, list[int]]:
    """By file. Loading a module again gives it a new spec."""
    found: dict[str, list[int]] = {}
    for each in map(own, list(sys.modules.values())):
        if type(path := each.get("__file__")) is str:
            found.setdefault(path, []).append(id(each.get("__spec__")))
    return found


def _state(path: str, specs: Callable[[], dict[str, list[int]]] = _specs) -> tuple[object, ...]:
    """Empty for a file that has been left alone since before anything could be loaded from it."""
    try:
        status = os.stat(path)
    except OSError:
        return (None,)
    if max(status.st_mtime, status.st_ctime) < _STARTED:
        return ()
    return status.st_mtime_ns, status.st_size, *specs().get(path, ())


def _taken(path: str) -> _Text:
    try:
        kept = _kept.get(path) if path not in _texts else None
        content = Path(path).read_bytes() if kept is None else kept
        decoded = importlib.util.decode_source(content)
    except (OSError, SyntaxError, ValueError):
        return _Text(None, _state(path))
    state = _state(path)
    if kept is None and state and not _is_running(content, path):
        return _Text(None, state)
    return _Text(content, state, io.StringIO(decoded).readlines(), hashlib.sha256(content).hexdigest())


def _is_running(content: bytes, path: str) -> bool:
    """Whether it compiles to all the code that the process holds of that file, line numbers included."""
    try:
        modules = list(_compiled(_ESCAPE.sub(lambda found: found[1] or b"_", content), path))
    except (SyntaxError, ValueError, RecursionError):
        return False
    written = {_outline(code) for module in modules for code in nested_code(module)}
    running = [frame.f_code for top in sys._current_frames().values() for frame in outward(top)]
    defined = [each.__code__ for each in gc.get_objects() if type(each) is types.FunctionType]
    return all(
        frames.is_resumed(code.co_name) or is_rewritten(code) or _outline(code) in written
        for code in (*running, *defined)
        if code.co_filename == path
    )


def _compiled(content: bytes, path: str) -> Iterator[types.CodeType]:
    """As Python loads it, and as pytest does, which rewrites the asserts."""
    yield compile(content, path, "exec", dont_inherit=True)
    if rewrite := own(sys.modules.get("_pytest.assertion.rewrite")).get("rewrite_asserts"):
        rewrite(tree := ast.parse(content), content)
        yield compile(tree, path, "exec", dont_inherit=True)


def _outline(code: types.CodeType) -> tuple[object, ...]:
    constants = repr([each for each in code.co_consts if type(each) is not types.CodeType])
    names = code.co_name, code.co_names, code.co_varnames
    return names, code.co_firstlineno, code.co_linetable, code.co_code, constants.replace("\\\\", "_")


def nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is types.CodeType:
            yield from nested_code(constant)
