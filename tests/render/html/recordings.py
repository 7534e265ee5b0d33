"""The programs whose pages are tested. Each is recorded once."""

import functools
import tempfile
from pathlib import Path

from shapediag_proto.v1 import repair_pb2
from tests.harness import run_cli, write

LONG_LINE = f"    return x + len('{'long' * 300}')"
MAIN = f"""\
import sys
import torch

sys.path.append("site-packages")
import attention_with_a_long_name as attention
from dec.model import decode
from enc.model import encode


@torch.compile(backend="eager", dynamic=True)
def double(x):
    return x * 2


for x in (torch.ones(4, 6), torch.ones(6, 4).t(), torch.ones(4, 6, dtype=torch.float64)):
    double(x)


@torch.compile(backend="eager", dynamic=True)
def translate(tokens_of_the_source_text):
    return attention.attend(decode(encode(tokens_of_the_source_text)))


translate(torch.ones(9, 700))
translate(torch.ones(9, 5000))


@torch.compile(backend="eager", dynamic=True)
def noisy(x):
    x = x + 1
    print("hello")
{LONG_LINE}


noisy(torch.ones(3))


@torch.compile(backend="eager", dynamic=True)
def scale(x, twice):
    return x * 2 if twice else x + 1


scale(torch.ones(3), True)
scale(torch.ones(3), False)


@torch.compile(backend="eager", dynamic=True)
def embed(ids):
    return ids + 1 if ids.shape[1] > 256 else ids - 1


embed(torch.ones(3, 20))
embed(torch.ones(1, 1))


class Patches(torch.nn.Module):
    def forward(self, x):
        return x.view(-1, 4)


patches = torch.export.Dim("patches", min=2, max=10)
torch.export.export(Patches(), (torch.ones(16),), dynamic_shapes=[[4 * patches]])
"""
_STEPS = "".join(f"    x = x + {each}\n" for each in range(60))
_LIBRARY = "site-packages/attention_with_a_long_name.py"
PROJECT = {
    "main.py": MAIN,
    "enc/model.py": "def encode(x):\n    return x + 1 if x.shape[0] > 4 else x\n",
    "dec/model.py": "def decode(x):\n    return x + 1 if x.shape[1] < 4096 else x\n",
    _LIBRARY: f"def attend(x):\n{_STEPS}    return x + 1 if x.shape[0] < 100 else x\n",
}

SERVE = """\
import torch

@torch.compile(backend="eager")
def model(ids, flag):
    if ids.shape[1] > 256:
        ids = ids + 1
    return ids * 2 if flag else ids - 1

def serve(batch, length, flag):
    if length > 290:
        raise ValueError("too long")
    return model(torch.ones(batch, length), bool(flag))
"""
_RANGES = ("--range", "batch=1..3", "--range", "length=250..300", "--range", "flag=0,1")


def verified_fix(diff, steps=()):
    """As a trace holds it."""
    verification = {"verdict": "verified", "calls_agreed": 2}
    return repair_pb2.Fix(
        safety="safe", diff=diff, steps=steps, verification=verification
    ).SerializeToString()


def _record(files, *command):
    with tempfile.TemporaryDirectory() as name:
        for path, source in files.items():
            write(Path(name, path), source)
        run = run_cli(*command, cwd=name)
        traces = list(Path(name).glob(".shapediag/*.sdtrace"))
        assert len(traces) == 1, run.stderr
        return traces[0].read_bytes()


@functools.cache
def project():
    return _record(PROJECT, "trace", "main.py")


@functools.cache
def covered(*calls):
    """With no calls, the plan is searched for."""
    given = [word for each in calls for word in ("--call", each)]
    return _record({"serve.py": SERVE}, "cover", "serve.py:serve", *_RANGES, *given)
