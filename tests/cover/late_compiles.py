"""Functions that each make one request, and for which Dynamo's guards do not say all that compiles."""

import functools

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import aot_function, make_boxed_func

# Each graph that a backend was given.
compiled = []


def backend(graph, inputs):
    compiled.append(graph)
    return graph.forward


def boxed(graph, inputs):
    return make_boxed_func(backend(graph, inputs))


through_aot = aot_autograd(fw_compiler=boxed, bw_compiler=boxed)


@torch.compile(backend=through_aot)
def _sine(x):
    return x.sin()


def _specialized(length, *checks):
    x = torch.ones(length)
    torch._dynamo.mark_dynamic(x, 0, specialize_on=list(checks))
    return _sine(x)


def specializing(length):
    return _specialized(
        length + 3,
        lambda size: size == 8,
        lambda size: (size % 8 == 0) & (size < 20),
        lambda size: size == 1000,
    )


def specializing_unread(length):
    return _specialized(
        length,
        lambda size: torch.sym_max(size, 4) == 5000,
    )


def training_sometimes(length):
    loss = _sine(torch.ones(4, requires_grad=True)).sum()
    if length == 17:
        loss.backward()


def _for_each_size(graph, inputs):
    made = functools.cache(lambda is_long: aot_function(torch.sin, boxed))
    return lambda size, x: (made(size > 20)(torch.ones(4)),)


@torch.compile(backend=_for_each_size, dynamic=True)
def _lazy(x):
    return x.sin()


def lazy_backend(length):
    return _lazy(torch.ones(length))


@torch.compile(backend=backend)
def _branching(x):
    return x.sin() if x.shape[0] > 20 else x.cos()


def own_stance(length):
    with torch.compiler.set_stance("force_eager" if length < 4 else "default"):
        return _branching(torch.ones(length))


def forced_backend(length):
    with torch.compiler.set_stance("default", force_backend=through_aot):
        return _branching(torch.ones(length))


def delayed(length):
    with torch.compiler.set_stance("eager_then_compile"):
        return _branching(torch.ones(length))


def _scale(x):
    return x * 2


@functools.cache
def _static(region=0, **options):
    return torch.compile(_scale, backend=backend, dynamic=False, **options)


def low_limit(length):
    return _static(recompile_limit=2)(torch.ones(length))


def high_limit(length):
    with torch._dynamo.config.patch(recompile_limit=2):
        return _static(recompile_limit=3)(torch.ones(length))


def regions(length):
    return _static(length % 2, recompile_limit=2, isolate_recompiles=True)(torch.ones(length))
