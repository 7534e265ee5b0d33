"""Whose a file is: the user's, a library's, torch's or our own."""

from __future__ import annotations

import functools
import os
import re
import sysconfig

import mpmath
import sympy
import torch

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.torchtext import paths

# torch takes the innermost frame outside its own folder and its list of uninteresting files for
# the user's. A wrapper that is neither changes guard locations, messages and even results.
WRAPPER_FILE = os.path.join(os.path.dirname(torch.__file__), "fx", "experimental", "_shapediag_hook.py")
USER, LIBRARY = pb.SourceFile.USER, pb.SourceFile.LIBRARY
TORCH, GENERATED = pb.SourceFile.TORCH, pb.SourceFile.GENERATED
# shapediag's own frames, and the frames that started the program, are in no stack.
HIDDEN = pb.SourceFile.OWNER_UNSPECIFIED
_TORCH_FOLDERS = tuple(os.path.dirname(str(module.__file__)) + os.sep for module in (torch, sympy, mpmath))
_STDLIB = sysconfig.get_path("stdlib") + os.sep
_RUNNERS = {"_pytest", "pluggy", "pytest", "xdist", "execnet"}
_OWN = re.compile(r"[\\/]shapediag_(?:server|proto)[\\/]|[\\/](?:client|site-packages)[\\/]shapediag[\\/]")


@functools.lru_cache(maxsize=8192)
def owner(path: str) -> pb.SourceFile.Owner:
    if path == WRAPPER_FILE or _OWN.search(path):
        return HIDDEN
    if path.startswith(_TORCH_FOLDERS) or path.startswith("<frozen"):
        return LIBRARY if paths.holds_models(path) else TORCH
    if paths.is_generated(path):
        return GENERATED
    if package := paths.installed_package(path):
        return TORCH if package in paths.COMPANIONS else HIDDEN if package in _RUNNERS else LIBRARY
    if path.startswith("<") and not path.startswith(("<stdin", "<ipython", "<python-input")):
        return GENERATED
    return TORCH if path.startswith(_STDLIB) else USER


def is_users(path: str) -> bool:
    """Whether the file is the user's own or belongs to a library that they call."""
    return owner(path) in (USER, LIBRARY)


def is_numpys(path: str) -> bool:
    return paths.installed_package(path) == "numpy"
