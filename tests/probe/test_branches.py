"""The recorder reads jumps from raw bytecode, which must agree with Python's own disassembler."""

import argparse
import dis
import types
from pathlib import Path

from shapediag_server.probe.inspection import branches


def nested(code):
    yield code
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from nested(each)


def test_each_instruction_is_followed_as_dis_follows_it():
    jumps = []
    for code in nested(compile(Path(argparse.__file__).read_bytes(), "argparse", "exec")):
        listing, bytecode = list(dis.get_instructions(code)), code.co_code
        assert [branches._next(bytecode, each.offset) for each in listing[:-1]] == [
            each.offset for each in listing[1:]
        ]
        jumps += [
            (each, branches._target(bytecode, each.offset)) for each in listing if "JUMP" in each.opname
        ]

    assert [target for _, target in jumps] == [each.argval for each, _ in jumps]
    assert any(each.arg > 255 for each, _ in jumps)
    assert any(target < each.offset for each, target in jumps)


def test_an_offset_past_the_end_of_the_code_is_no_branch():
    bytecode = (lambda: None).__code__.co_code

    assert branches._raises(bytecode, len(bytecode)) is False
