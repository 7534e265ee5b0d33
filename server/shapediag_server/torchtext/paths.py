"""What a file is, by its path: which part of torch, or code that torch wrote."""

from __future__ import annotations

import os
import re

# Installed packages that torch runs on, or that come with it.
COMPANIONS = frozenset({"functorch", "triton", "typing_extensions.py", "torchgen", "optree"})
_INSTALLED = re.compile(r"[\\/](?:site|dist)-packages[\\/]([^\\/]+)")
# Inductor names a module by its hash, inside a folder named by the hash's second and third letters.
_INDUCTOR_MODULE = re.compile(r"[\\/](\w\w)[\\/]c\1\w{40,}\.py$")
_AFTER_TRACING = tuple(f"{os.sep}{name}{os.sep}" for name in ("_inductor", "_functorch", "fx"))


def installed_package(path: str) -> str:
    """Empty for a file outside site-packages."""
    found = _INSTALLED.search(path)
    return found[1] if found else ""


def is_generated(path: str) -> bool:
    """Whether it holds an FX graph's code or Inductor's."""
    return bool(_INDUCTOR_MODULE.search(path)) or "eval_with_key" in path or "fx_generated_" in path


# The rest take the path of one of torch's own files.


def in_dynamo(path: str) -> bool:
    return "_dynamo" in path


def in_inductor(path: str) -> bool:
    return "_inductor" in path


def in_aot_autograd(path: str) -> bool:
    return "_aot_autograd" in path


def in_shape_env(path: str) -> bool:
    """Whether it is in the folder of ShapeEnv and SymNode."""
    return "experimental" in path


def interprets_bytecode(path: str) -> bool:
    return path.endswith("symbolic_convert.py")


def runs_compiled_frames(path: str) -> bool:
    return path.endswith("eval_frame.py")


def works_on_graphs(path: str) -> bool:
    return any(folder in path for folder in _AFTER_TRACING)


def reasons_about_sizes(path: str) -> bool:
    return path.endswith(("symbolic_shapes.py", "sym_node.py", "sizevars.py"))


def forwards_arithmetic(path: str) -> bool:
    """Whether it lies between an operator on a SymInt and the SymNode that computes it."""
    return path.endswith(("sym_node.py", "__init__.py"))


def is_compile_cache(path: str) -> bool:
    return path.endswith(("codecache.py", "autograd_cache.py"))


def installs_guards(path: str) -> bool:
    """Whether the guards that it asks for are a compile's own."""
    return path.replace("\\", "/").endswith(("torch/_dynamo/guards.py", "torch/_export/non_strict_utils.py"))
