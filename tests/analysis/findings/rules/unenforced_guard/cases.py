"""Functions of one tensor of n x 4, and what really becomes of a call with another n."""

import torch
import torch.nn.functional as F

TABLE = torch.arange(64.0).reshape(16, 4)


def above(x):
    if x.shape[0] > 8:
        return x * 2
    return x + 1


def uneven(x):
    return x * 2 if x.shape[0] % 4 != 0 else x + 1


def single(x):
    return x + 1 if x.shape[0] == 1 else x * 2


def blocks(x):
    return x * len(range(x.shape[0] // 4))


def loop(x):
    for _ in range(x.shape[0]):
        x = x + 1
    return x


def pieces(x):
    return torch.stack([piece.sum(0) for piece in x.split(4)])


def pooled(x):
    return F.adaptive_avg_pool1d(x.t()[None], 5)


def head(x):
    return x[:5].mean(0)


def both_ways(x):
    return torch.cond(x.shape[0] > 8, lambda: x * 2, lambda: x + 1)


def validated(x):
    if x.shape[0] > 32:
        raise ValueError("too long")
    torch._check(x.shape[0] % 2 == 0)
    return x.reshape(-1, 8) * 2


def positions(x):
    return x + TABLE[: x.shape[0]]


def flattened(x):
    return x.t().reshape(-1).softmax(0) * x.sum()


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def rows(n):
    return torch.arange(4.0 * n).reshape(n, 4).clone()


def outcome(run, function, n):
    """ "right", "wrong" or "refused"; None if eager mode refuses it."""
    try:
        wanted = function(rows(n))
    except (RuntimeError, ValueError):
        return None
    try:
        got = torch.as_tensor(run(rows(n)))
    except Exception:
        return "refused"
    return "right" if got.shape == wanted.shape and torch.allclose(got, wanted, atol=1e-4) else "wrong"


def problems(result):
    assert result.complete, result.report.gaps
    return [each for each in result.findings if each.severity != "note"]


def named_size(finding):
    size = finding.witness["x.shape[0]"]
    assert any(note.startswith(f"when x.shape[0] is {size},") for note in finding.notes)
    return size


def verdict(result, n):
    trial = result.try_sizes(x=(n, 4))
    return "unchecked" if trial.unchecked and trial.verdict == "unknown" else trial.verdict
