"""What a file is, by its path: which part of torch, or code that torch wrote."""

from __future__ import annotations

import re

# Installed packages that torch runs on, or that come with it.
COMPANIONS = frozenset({"functorch", "triton", "typing_extensions.py", "torchgen", "optree"})
_INSTALLED = re.compile(r"[\\/](?:site|dist)-packages[\\/]([^\\/]+)")
# Inductor names a module by its hash, inside a folder named by the hash's second and third letters.
_INDUCTOR_MODULE = re.compile(r"[\\/](\w\w)[\\/]c\1\w{40,}\.py$")
# Left to re's own cache, since a run with no error needs none of them.
_GENERATED_ELSEWHERE = r"torchinductor|inductor_cache|^<string>$"
_TORCH = (
    r"(?:^|-packages/|pytorch/|\.egg/|\.\./)(?:torch|functorch|sympy|triton)/|/torch/(?:_|fx/|nn/|export/)"
    r"|^<frozen "
    r"|/[lL]ib/(?:python3[.\d]{1,4}t?/)?(?:contextlib|functools|runpy|threading|unittest/\w{1,20})\.py"
)
_COMPILER = (
    r"(?:^|/)(?:torch/(?:_dynamo/(?!eval_frame)|_inductor|_functorch|_export|export|fx|_subclasses"
    r"|_higher_order_ops|utils/_sympy)|functorch/)"
)
_CONVERTER = (
    r"(?:^|/)(?:torch/onnx|onnxscript|torch_tensorrt|executorch/exir|coremltools|ai_edge_torch|litert_torch"
    r"|torch_mlir|vllm/compilation)/"
)
_AFTER_TRACING = re.compile(r"[\\/](?:_inductor|_functorch|fx)[\\/]")
ONNX_EXPORTER = "torch.onnx.export"


def installed_package(path: str) -> str:
    """Empty for a file outside site-packages."""
    found = _INSTALLED.search(path)
    return found[1] if found else ""


def without_environment(path: str) -> str:
    """An installed file's path from its package on, which is the same on every machine."""
    starts = [found.start(1) for found in _INSTALLED.finditer(path)]
    return path[max(starts, default=0) :]


def is_generated(path: str) -> bool:
    """Whether it holds an FX graph's code or Inductor's."""
    return bool(_INDUCTOR_MODULE.search(path)) or "eval_with_key" in path or "fx_generated_" in path


# These take a path from a log, with forward slashes. It may be cut short, and torch's folder is not known.


def looks_generated(path: str) -> bool:
    return is_generated(f"/{path}") or bool(re.search(_GENERATED_ELSEWHERE, path))


def looks_like_torch(path: str) -> bool:
    """Whether it is torch's, or of the packages and standard modules that torch's calls pass through."""
    return bool(re.search(_TORCH, path)) or looks_like_compiler(path)


def looks_like_compiler(path: str) -> bool:
    return bool(re.search(_COMPILER, path))


def looks_like_converter(path: str) -> bool:
    """Whether it is of a tool that takes torch's graphs, and so handles their symbolic sizes."""
    return bool(re.search(_CONVERTER, path))


def looks_like_entry(path: str) -> bool:
    """Whether the user's call of a compiled function, or of export, arrives there."""
    return "eval_frame" in path or "torch/export" in path


def looks_relative_to_torch(path: str) -> bool:
    """torch names its own files by their paths inside its package."""
    return path.startswith(("_", "fx/", "nn/", "utils/"))


# The rest take the path of one of torch's own files.


def holds_models(path: str) -> bool:
    """Whether it is of the examples and test models that come with torch, and use it as any program does."""
    return bool(re.search(r"[\\/](?:db[\\/]examples|testing[\\/]_internal)[\\/]", path))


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
    return bool(_AFTER_TRACING.search(path))


def reasons_about_sizes(path: str) -> bool:
    return path.endswith(("symbolic_shapes.py", "sym_node.py", "sizevars.py"))


def forwards_arithmetic(path: str) -> bool:
    """Whether it lies between an operator on a SymInt and the SymNode that computes it."""
    return path.endswith(("sym_node.py", "__init__.py"))


def is_compile_cache(path: str) -> bool:
    return path.endswith(("codecache.py", "autograd_cache.py"))


def retrying_exporter(path: str) -> str:
    """The exporter that it belongs to, if that tries again after a failed export."""
    path = path.replace("\\", "/")
    return ONNX_EXPORTER if "/torch/onnx/" in path else "draft_export" * path.endswith("/_draft_export.py")


def installs_guards(path: str) -> bool:
    """Whether the guards that it asks for are a compile's own."""
    return path.replace("\\", "/").endswith(("torch/_dynamo/guards.py", "torch/_export/non_strict_utils.py"))
