"""What each edit makes of the source. Whether that is right for a program is for a trial to say."""

import ast
import textwrap

import pytest

from shapediag_server.analysis.model.places import Place
from shapediag_server.experiments.files import Files
from shapediag_server.repairs import paring
from shapediag_server.repairs.idioms import arrays, branches, calls, checks, loops, numbers
from shapediag_server.repairs.spots import Spot, fitting

_HEAD = "import math\nimport torch\nimport numpy as np\ndef f(x, n):\n"


def edits(idiom, content, line, argument=""):
    spot = Spot.at(Files({"/m.py": content}), Place("/m.py", line), argument)
    return [each.files["/m.py"] for each in fitting(idiom(spot))]


@pytest.mark.parametrize(
    ("idiom", "before", "after"),
    [
        (numbers.symbolic, "return 2 * len(x)", "return 2 * x.shape[0]"),
        (numbers.symbolic, "return 2 * int(n / 3)", "return 2 * (n // 3)"),
        (numbers.symbolic, "return math.ceil(n / 4)", "return (n + 4 - 1) // 4"),
        (numbers.symbolic, "return int(n * 0.75)", "return n * 3 // 4"),
        (numbers.symbolic, "return int(n * 0.1)", "return torch.sym_int(n * 0.1)"),
        (numbers.symbolic, "return x / math.sqrt(n + 1)", "return x / ((n + 1) ** 0.5)"),
        (numbers.symbolic, "return max(n, 1, 2)", "return torch.sym_max(torch.sym_max(n, 1), 2)"),
        (numbers.symbolic, "return torch.div(n, 2, rounding_mode='trunc')", "return n // 2"),
        (numbers.symbolic, "return torch.tensor(n).item()", "return n"),
        (numbers.as_item, "return int(x.max())", "return x.max().item()"),
        (numbers.unformatted, "check(n, f'got {n} rows')", "check(n, 'got n rows')"),
        (numbers.positive_divisor, "return 7 % (n - 1)", "return 7 % (torch.sym_max(n - 1, 1))"),
        (
            arrays.as_tensors,
            "return torch.from_numpy(np.triu(np.ones((n, n)), k=1).astype(bool))",
            "return torch.triu(torch.ones((n, n), dtype=torch.float64), diagonal=1).to(torch.bool)",
        ),
        (branches.as_check, "assert 0 < n < 9", "torch._check(0 < n)\ntorch._check(n < 9)"),
        (branches.as_check, "if n != 3:\n    raise ValueError('no')", "torch._check(n == 3, lambda: 'no')"),
        (branches.one_way, "if n:\n    x = pad(x, n)  # why\nreturn x", "x = pad(x, n)  # why\nreturn x"),
        (branches.both_ways, "if x.any():\n    return a\nreturn b", "return torch.where(x.any(), a, b)"),
        (branches.both_ways, "if x.any():\n    n += 1", "n = torch.where(x.any(), n + 1, n)"),
        (loops.vectorized, "return sum(g(r) for r in x)", "return torch.vmap(lambda r: g(r))(x).sum(0)"),
        (loops.one_piece, "return [g(p) for p in x.split(8)]", "return [g(p) for p in [x]]"),
        (calls.without_out, "torch.add(x, 1, out=n)", "n.copy_(torch.add(x, 1))"),
        (calls.reshaped, "return x.view(n, -1)", "return x.reshape(n, -1)"),
        (checks.removed, "torch._check(n > 0)", "pass"),
    ],
)
def test_an_idiom_rewrites_its_line(idiom, before, after):
    old, new = (f"{_HEAD}{textwrap.indent(each, '    ')}\n".encode() for each in (before, after))

    found = edits(idiom, old, 5)

    assert ast.dump(ast.parse(found[0])) == ast.dump(ast.parse(new)), found[0].decode()
    assert (b"# why" in found[0]) == ("# why" in before)


@pytest.mark.parametrize(
    "content",
    [
        b"import torch\r\n\r\ndef f(x):\r\n\t# rows\r\n\treturn len(x)  # all\r\n",
        b"\xef\xbb\xbfimport torch\n\ndef f(x):\n  # \xc3\xa9t\xc3\xa9\n  return len(x)",
        b"# coding: latin-1\nimport torch\ndef f(x):\n    # \xe9t\xe9\n    return len(x)\n",
    ],
)
def test_an_edit_changes_no_other_byte(content):
    assert edits(numbers.symbolic, content, 5)[0] == content.replace(b"len(x)", b"x.shape[0]")


def test_an_edit_spells_torch_as_the_file_does():
    aliased = edits(numbers.symbolic, b"import torch as th\nn = max(a, 1)\n", 2)[0]
    absent = edits(numbers.symbolic, b'"""Doc."""\nn = max(a, 1)\n', 2)[0]

    assert aliased == b"import torch as th\nn = th.sym_max(a, 1)\n"
    assert absent == b'"""Doc."""\nimport torch\nn = torch.sym_max(a, 1)\n'


def test_a_key_keeps_its_size():
    assert not edits(numbers.unformatted, b"y = cache[f'rows{n}']\n", 1)


@pytest.mark.parametrize(
    ("first", "last", "left"),
    [
        ("a B c d", "z a B c D", "z a b c D"),
        ("a c d", "a c D", "a b c D"),
        ("a b x c d", "b x c d", "b c d"),
        ("a B c d", "a X c d", None),
    ],
)
def test_an_earlier_edit_is_taken_back_unless_a_later_one_built_on_it(first, last, left):
    before, after, final = (
        Files({"f": each.replace(" ", "\n").encode() + b"\n"}) for each in ("a b c d", first, last)
    )

    found = paring.without(final, before, after)

    assert (found and " ".join(found.read("f").decode().split())) == left
