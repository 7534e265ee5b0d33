"""A loop and the scan that is made of it give the same results."""

import textwrap

import pytest
import torch

from shapediag_server.editing import scans
from shapediag_server.worker.eager_mode import eager_mode
from tests.repairs.test_editing import edits

_START = "h = c = x[:, 0] * 0\nout, rows = torch.zeros_like(x), []\n"
LOOPS = {
    "two tensors and two states": """
        for t in range(x.shape[1]):
            gate = y[..., t, :].sigmoid()
            h = gate * h + x[:, t]
            c = c + h
            out[:, t] = (h * c).to(out.dtype)
        return out, h""",
    "the index as a number": """
        for t, row in enumerate(x.unbind(1)):
            h = h * t + row
            rows.append(h)
            h = h.tanh()
        return torch.stack(rows, dim=-1)""",
    "zip, and a name that is assigned again afterwards": """
        for a, b in zip(x.unbind(1), y.unbind(1)):
            h, c = h + a, c * b + h
            out = h @ c.T
            rows.append(out)
        out = torch.cat(rows, 1)
        return out""",
    "fewer steps than rows, and a state that is changed in place": """
        for t in range(min(x.shape[1], 3)):
            h += x[:, t]
            h = h.tanh()
        return h""",
    "a range that does not start at 0": """
        for t in range(1, x.shape[1], 2):
            h = h * 0.5 + t
        return h""",
}


def functions(body):
    old = f"import torch\ndef f(x, y):\n{textwrap.indent(_START + textwrap.dedent(body).strip(), '    ')}\n"
    for text in (old.encode(), *edits(scans.scanned, old.encode(), 5)):
        exec(text, variables := {})
        yield variables["f"]


@pytest.mark.parametrize("name", LOOPS)
def test_the_scan_gives_what_the_loop_gave(name):
    loop, _, with_copies, with_both = functions(LOOPS[name])
    x, y = torch.randn(2, 3, 5, 4, generator=torch.Generator().manual_seed(0))

    with eager_mode():
        torch.testing.assert_close(with_copies(x, y), loop(x, y))
    torch.testing.assert_close(with_both(x, y), loop(x, y))


@pytest.mark.parametrize(
    "body",
    [
        "for t in range(5):\n    h = h + x[:, t]\n    if t:\n        break",
        "for t in range(5):\n    h = h + out[:, t - 1]\n    out[:, t] = h",
        "for t in range(5):\n    out[:, t] = x[:, t]",
    ],
    ids=["it leaves early", "it reads what it stored", "it carries nothing"],
)
def test_other_loops_are_left_alone(body):
    assert len(list(functions(body))) == 1
