"""What is done to a script's text, with no trial."""

import ast

import pytest

from shapediag_server.experiments.files import Files
from shapediag_server.reproducers.anonymizing import anonymous, is_telling, with_round_numbers
from shapediag_server.reproducers.bundling import bundled
from shapediag_server.reproducers.dead_code import remove_dead_code
from shapediag_server.reproducers.drafts import without_folders
from shapediag_server.reproducers.scripts import Script, halves
from tests.harness import write

PRIVATE = '''\
"""Zebra plans."""
import math as zebra_math

ZEBRA_RATE = 0.731942


class ZebraNet:
    """Of the zebra."""

    def __init__(self, zebra_width=31337, *zebra_rest, zebra_mode="mean"):
        self.zebra_table = {"zebra key": zebra_width, "/data/zebra.pt": b"zebra"}

    def zebra_step(self, zebra_input):  # zebra
        try:
            zebra_sum = sum(zebra_each for zebra_each in zebra_input)
        except TypeError as zebra_error:
            raise ValueError(f"zebra {zebra_error!r:>9} größe") from None
        return zebra_math.floor(zebra_sum * ZEBRA_RATE) + len(self.zebra_table) + len("{}zebra".format(1))


result.append(ZebraNet(zebra_width=2).zebra_step(zebra_input=[1, 2]))
'''


def script(text):
    return Script.of(ast.parse(text))


def test_nothing_private_is_left_and_it_still_runs():
    shared = with_round_numbers(anonymous(script(PRIVATE), lambda words: {"mean"} & set(words), False))

    assert not [each for each in ("zebra", "731942", "31337", "größe") if each in shared.text.lower()]
    assert "'mean'" in shared.text
    exec(shared.formatted(), {"result": (result := [])})
    assert len(result) == 1


@pytest.mark.parametrize(
    ("number", "tells"),
    [
        (31337, True),
        (0.731942, True),
        (173, True),
        (224, False),
        (4096, False),
        (4097, False),
        (0.5, False),
        (12000, False),
    ],
)
def test_which_numbers_tell_of_a_program(number, tells):
    assert is_telling(number) == tells


def test_dead_code_goes_and_what_may_fail_stays():
    text = "import os, torch\nsize = 3\ntable = torch.ones(size)\ndef unused(): pass\n"
    text += "def f(x):\n    rest = 5 % x\nf(0).shape"

    left = ast.unparse(remove_dead_code(ast.parse(text)))

    assert left == "def f(x):\n    5 % x\nf(0).shape"


def test_a_package_becomes_one_script_that_knows_its_cause(tmp_path):
    write(tmp_path / "pack/__init__.py", "")
    write(tmp_path / "pack/sizes.py", "WIDTH = 4\nif __name__ == '__main__':\n    raise SystemExit\n")
    write(
        tmp_path / "pack/net.py",
        "from . import sizes\n\ndef width():\n    return (\n        sizes.WIDTH\n    )\n",
    )
    write(
        main := tmp_path / "main.py",
        "from pack.net import width as get\nif __name__ == '__main__':\n    found = get()\n",
    )

    whole = bundled(Files(), str(main), [str(tmp_path)], [(str(tmp_path / "pack/net.py"), 5)])

    exec(whole.text, variables := {})
    assert variables["found"] == 4
    assert [whole.text.splitlines()[each - 1].strip() for each in whole.causes] == ["return WIDTH"]


def test_each_statement_of_a_line_is_a_cause_and_the_instance_is_self(tmp_path):
    write(main := tmp_path / "main.py", "class A:\n    def f(s, x):\n        if s.on: x = s.y; return x\n")

    whole = bundled(Files(), str(main), [], [(str(main), 3)])

    lines = [whole.text.splitlines()[each - 1].strip() for each in sorted(whole.causes)]
    assert lines == ["if self.on:", "x = self.y", "return x"]


@pytest.mark.parametrize("count", range(1, 12))
def test_halves_end_with_every_single_item(count):
    assert [list(each) for each in halves(range(count))][-count:] == [
        [each] for each in reversed(range(count))
    ]


def test_a_traceback_keeps_no_folder():
    text = (
        'File "/home/a b/env/site-packages/torch/x.py", line 3\n  at /tmp/job/script/repro.py:7, x // 2 / 3'
    )

    assert without_folders(text) == 'File "torch/x.py", line 3\n  at repro.py:7, x // 2 / 3'
