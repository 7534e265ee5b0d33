"""Stacks, source files and the lines that stacks name, as rows of the trace."""

from __future__ import annotations

import dis
import functools
import hashlib
import itertools
import linecache
import os
import re
import sysconfig
import traceback
import types
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import mpmath
import sympy
import torch

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.probe.log import Log, as_text
from shapediag_server.probe.patching import WRAPPER_FILE

USER, LIBRARY = pb.SourceFile.USER, pb.SourceFile.LIBRARY
TORCH, GENERATED = pb.SourceFile.TORCH, pb.SourceFile.GENERATED
# shapediag's own frames, and the frames that started the program, are in no stack.
HIDDEN = pb.SourceFile.OWNER_UNSPECIFIED

_TORCH_FOLDERS = tuple(os.path.dirname(str(module.__file__)) + os.sep for module in (torch, sympy, mpmath))
_STDLIB = sysconfig.get_path("stdlib") + os.sep
_INSTALLED = re.compile(r"[\\/](?:site|dist)-packages[\\/]([^\\/]+)")
_TORCH_PACKAGES = {"functorch", "triton", "typing_extensions.py", "torchgen", "optree"}
_RUNNERS = {"_pytest", "pluggy", "pytest", "xdist", "execnet"}
_OWN = re.compile(r"[\\/]shapediag_server[\\/]|[\\/](?:client|site-packages)[\\/]shapediag[\\/]")
# Inductor names a module by its hash, inside a folder named by the hash's second and third letters.
_INDUCTOR_MODULE = re.compile(r"[\\/](\w\w)[\\/]c\1\w{40,}\.py$")
_FORMATTED_FRAME = re.compile(r'^\s*File "(.+)", line (\d+), in (.+)$', re.MULTILINE)
_MAX_REMEMBERED = 50_000


class Site(NamedTuple):
    path: str
    line: int
    function: str
    column: int = 0
    # On the last line of the instruction's span, which is `more_lines` further down.
    end_column: int = 0
    more_lines: int = 0


@functools.lru_cache(maxsize=8192)
def owner(path: str) -> pb.SourceFile.Owner:
    if path == WRAPPER_FILE or _OWN.search(path):
        return HIDDEN
    if path.startswith(_TORCH_FOLDERS) or path.startswith("<frozen"):
        return TORCH
    if _INDUCTOR_MODULE.search(path) or "eval_with_key" in path or "fx_generated_" in path:
        return GENERATED
    if installed := _INSTALLED.search(path):
        package = installed[1]
        return TORCH if package in _TORCH_PACKAGES else HIDDEN if package in _RUNNERS else LIBRARY
    if path.startswith("<") and not path.startswith(("<stdin", "<ipython", "<python-input")):
        return GENERATED
    return TORCH if path.startswith(_STDLIB) else USER


def is_users(path: str) -> bool:
    """Whether the file is the user's own or belongs to a library that they call."""
    return owner(path) in (USER, LIBRARY)


def is_numpys(path: str) -> bool:
    installed = _INSTALLED.search(path)
    return installed is not None and installed[1] == "numpy"


def is_rewritten(code: types.CodeType) -> bool:
    """Whether Dynamo wrote this code in place of one of the user's functions."""
    return code in torch._dynamo.utils.orig_code_map


@functools.lru_cache(maxsize=1024)
def _span(code: types.CodeType, offset: int) -> tuple[int, int, int]:
    if offset < 0 or not hasattr(code, "co_positions"):
        return 0, 0, 0
    return columns(*next(itertools.islice(code.co_positions(), offset // 2, None)))


def columns(
    line: int | None, end_line: int | None, column: int | None, end_column: int | None
) -> tuple[int, int, int]:
    """The last fields of a Site, from an instruction's position."""
    return column or 0, end_column or 0, end_line - line if line and end_line else 0


def site_of(frame: types.FrameType, line: int | None = None, offset: int | None = None) -> Site:
    code = frame.f_code
    span = _span(code, frame.f_lasti if offset is None else offset) if is_users(code.co_filename) else ()
    return Site(code.co_filename, line or frame.f_lineno or 0, code.co_name, *span)


def instruction_at(code: types.CodeType, offset: int) -> str:
    bytecode = code.co_code
    # On 3.11 a calling frame points at the last cache entry of its instruction.
    while offset > 0 and dis.opname[bytecode[offset]] == "CACHE":
        offset -= 2
    return dis.opname[bytecode[offset]] if offset >= 0 else ""


def summarised(frame: traceback.FrameSummary) -> Site:
    position = (getattr(frame, name, None) for name in ("end_lineno", "colno", "end_colno"))
    return Site(frame.filename, frame.lineno or 0, frame.name, *columns(frame.lineno, *position))


def outward(frame: types.FrameType | None) -> Iterator[types.FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def parse_formatted(text: str) -> list[Site]:
    """The frames of a printed stack, such as an FX node's stack_trace."""
    return [Site(path, int(line), name.strip()) for path, line, name in _FORMATTED_FRAME.findall(text)]


class Stacks:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._files: dict[str, int] = {}
        self._lines: set[tuple[int, int]] = set()
        self._frames: dict[tuple[int, Site], int] = {}
        self._sites: dict[int, tuple[int, Site]] = {}
        self._formatted: dict[str, int] = {}

    def push(self, sites: Iterable[Site], caller: int = 0) -> int:
        """The id of the stack `caller` with these frames on top, outermost first."""
        frames = self._frames
        for site in sites:
            known = frames.get((caller, site))
            if known is None:
                if owner(site.path) == HIDDEN:
                    continue
                if len(frames) > _MAX_REMEMBERED:
                    frames.clear()
                    self._sites.clear()
                known = frames[caller, site] = self._define(site, caller)
                self._sites[known] = (caller, site)
            caller = known
        return caller

    def sites(self, stack: int) -> Iterator[tuple[int, Site]]:
        """The frames of a stack with their ids, innermost first, as far as they are remembered."""
        while stack in self._sites:
            caller, site = self._sites[stack]
            yield stack, site
            stack = caller

    def users(self, frame: types.FrameType | None) -> int:
        """The user's frames of a running stack."""
        sites = [site_of(each) for each in outward(frame) if is_users(each.f_code.co_filename)]
        return self.push(reversed(sites))

    def formatted(self, text: str) -> int:
        if text not in self._formatted:
            self.remember_formatted(text, self.push(parse_formatted(text)))
        return self._formatted[text]

    def remember_formatted(self, text: str, stack: int) -> None:
        """Tie a node's printed stack to the stack it was printed from, which has columns."""
        if len(self._formatted) > _MAX_REMEMBERED // 10:
            self._formatted.clear()
        self._formatted[text] = stack

    def known_path(self, ending: str) -> str | None:
        """The recorded file that torch has shortened to `ending`."""
        return next((path for path in self._files if path == ending or path.endswith(os.sep + ending)), None)

    def _define(self, site: Site, caller: int) -> int:
        file = self._file(site.path)
        if owner(site.path) != TORCH and (file, site.line) not in self._lines:
            self._lines.add((file, site.line))
            text = linecache.getline(site.path, site.line).rstrip("\r\n")
            self._log.add("lines", file=file, line=site.line, text=as_text(text, 1000))
        return self._log.add(
            "frames",
            caller=caller,
            file=file,
            line=site.line,
            function=as_text(site.function),
            column=site.column,
            end_column=0 if site.more_lines else site.end_column,
        )

    def _file(self, path: str) -> int:
        if path not in self._files:
            digest = ""
            if is_users(path) and os.path.isfile(path) and os.access(path, os.R_OK):
                digest = hashlib.sha256(Path(path).read_bytes()).hexdigest()
            name = os.path.abspath(path) if digest else path
            self._files[path] = self._log.add("files", path=as_text(name), owner=owner(path), sha256=digest)
        return self._files[path]
