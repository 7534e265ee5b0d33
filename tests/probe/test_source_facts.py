"""What the recorder tells of the user's instruction: what it calls, its expression, and its role."""

import linecache
import math
import math as m
import sys
import warnings
from math import gcd

import numpy as np
import pytest
import torch
from torch.export import Dim, export
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from shapediag_proto.v1 import trace_pb2 as pb


class Calls(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def compiled(function):
    torch.compile(function, backend="eager", dynamic=True)(torch.ones(6))


def exported(function):
    export(Calls(function), (torch.ones(6),), dynamic_shapes=({0: Dim.AUTO},), strict=False)


both_ways = pytest.mark.parametrize("run", [compiled, exported])


def live_guards(trace):
    return [event for _, event in trace.events("guard") if event.guard.status == pb.Guard.LIVE]


def syntax(trace, stack):
    """The row of the innermost frame in this file."""
    while trace.file(trace.frame(stack).file).owner != pb.SourceFile.USER:
        assert stack
        stack = trace.frame(stack).caller
    (row,) = [row for row in trace.record.syntax if row.frame == stack]
    return row


def renamed(x):
    g = math.gcd
    return x * g(x.shape[0], 12)


def spread(x):
    # fmt: off
    n = (math
         .gcd(x.shape[0],  # größe
              12))
    # fmt: on
    return x * n


def loop(x):
    for _ in range(x.shape[0]):
        x = x + 1
    return x


def rows(x):
    for row in x:
        last = row
    return last


def truth(x):
    if x.shape[0] % 4:
        x = x + 1
    return x


def counts_down(x):
    n = x.shape[0] - 6
    while n:
        n -= 1
    return x + 1


def asserts(x):
    assert x.shape[0] % 4
    return x + 1


def raises(x):
    if (
        x.shape[0] > 4  # A comment.
    ):
        raise ValueError("too long")
    return x


@both_ways
@pytest.mark.parametrize(
    ("function", "callee", "code", "role"),
    [
        (lambda x: x * gcd(x.shape[0], 12), "math.gcd", "gcd(x.shape[0], 12)", ""),
        (lambda x: x * m.gcd(x.shape[0], 12), "math.gcd", "m.gcd(x.shape[0], 12)", ""),
        (renamed, "math.gcd", "g(x.shape[0], 12)", ""),
        (spread, "math.gcd", "math\n         .gcd(x.shape[0],  # größe\n              12)", "assign"),
        (lambda x: x * np.prod(x.shape, dtype=int), "numpy.prod", "np.prod(x.shape, dtype=int)", ""),
        (lambda x: x.view(2, 3), "torch.Tensor.view", "x.view(2, 3)", ""),
        (loop, "builtins.range", "range(x.shape[0])", "loop"),
        (rows, "", "x", "loop"),
        (lambda x: [row + 1 for row in x], "", "x", "loop"),
        (truth, "", "x.shape[0] % 4", "test"),
        (counts_down, "", "n", "test"),
        (lambda x: x + 1 if x.shape[0] % 4 else x, "", "x.shape[0] % 4", "test"),
        (asserts, "", "x.shape[0] % 4", "assert"),
    ],
)
def test_a_guard_has_its_callee_expression_and_role(record, run, function, callee, code, role):
    trace = record(lambda: run(function))

    guards = live_guards(trace)
    assert all(guard.HasField("callee") for guard in guards)
    row = syntax(trace, guards[0].stack)
    assert (guards[0].callee, row.code, row.role) == (callee, code, role)


@pytest.mark.parametrize(
    ("function", "callee"),
    [
        (lambda x: x * len(x), "builtins.len"),
        (lambda x: x * int(x.shape[0]), "builtins.int"),
        (lambda x: x * float(x.shape[0]), "builtins.float"),
        (lambda x: x * max(x.shape[0], 3, key=abs), "builtins.max"),
        (lambda x: x * len("%d" % x.shape[0]), "builtins.str.__mod__"),  # noqa: UP031
        (lambda x: x * list(map(gcd, x.shape, [4]))[0], "builtins.list"),  # noqa: RUF015
        (lambda x: x * (lambda: gcd)()(x.shape[0], 4), "?"),
    ],
)
def test_callees_in_running_code(record, function, callee):
    assert live_guards(record(lambda: exported(function)))[0].callee == callee


@both_ways
def test_the_expression_holds_the_operand_that_was_asked(record, run):
    trace = record(lambda: run(lambda x: x + 1 if x.shape[0] > 1 and x.shape[0] % 4 else x))

    assert "x.shape[0] % 4" in syntax(trace, live_guards(trace)[0].stack).code


def test_finding_the_callee_runs_none_of_the_users_code(record):
    reads = []

    class Holder:
        @property
        def gcd(self):
            reads.append("gcd")
            return gcd

    holder = Holder()

    trace = record(lambda: exported(lambda x: x * holder.gcd(x.shape[0], 4)))

    assert (live_guards(trace)[0].callee, reads) == ("?", ["gcd"])


def test_a_guard_in_the_message_of_an_assert_has_the_part_that_asked(record):
    def checked(x):
        assert x.dim() == 2, f"got {len(x)} rows"

    trace = record(lambda: exported(checked), raises=True)

    row = syntax(trace, live_guards(trace)[0].stack)
    assert (row.code, row.role) == ("len(x)", "assert")


def test_a_raise_names_the_test_before_it(record):
    trace = record(lambda: exported(raises), raises=True)

    row = syntax(trace, trace.event(trace.record.end.error).error.chain[0].traceback)
    assert (row.code, row.role) == ('ValueError("too long")', "raise")
    assert row.test_line == syntax(trace, live_guards(trace)[0].stack).line == row.line - 2


@pytest.mark.parametrize("strict", [True, False])
def test_a_value_read_from_data_has_its_target_and_the_question_its_callee(record, strict):
    def counted(x):
        count, _ = x.long().sum().item(), 0
        return x * gcd(count, 4)

    trace = record(lambda: export(Calls(counted), (torch.ones(6),), strict=strict), raises=True)

    born = syntax(trace, next(trace.events("symbol"))[1].stack)
    assert (born.code, born.role, born.targets) == ("x.long().sum().item()", "assign", ["count"])
    _, asked = next(trace.events("undecided"))
    assert (asked.callee, syntax(trace, asked.stack).code) == ("math.gcd", "gcd(count, 4)")


@both_ways
def test_a_division_by_zero_has_its_expression(record, run):
    trace = record(lambda: run(lambda x: x * (7 % (x.shape[0] - 6))), raises=True)

    codes = [syntax(trace, event.stack).code for _, event in trace.events("arithmetic")]
    assert codes[:2] == ["x.shape[0] - 6", "7 % (x.shape[0] - 6)"]


def test_a_graph_break_has_its_type_and_test(record):
    def branch(x):
        if x.sum() > 0:
            x = x + 1
        return x

    trace = record(lambda: compiled(branch))

    _, event = next(trace.events("graph_break"))

    assert event.graph_break.type == "Data-dependent branching"
    assert (syntax(trace, event.stack).code, syntax(trace, event.stack).role) == ("x.sum() > 0", "test")


@pytest.mark.skipif(torch.__version__ < "2.14" or sys.version_info < (3, 11), reason="no columns in guards")
def test_a_failed_guard_has_the_expression_that_read_the_value(record):
    def scaled(x, flag):
        return x * 2 if flag else x + 1

    function = torch.compile(scaled, backend="eager")

    trace = record(lambda: [function(torch.ones(3), flag) for flag in (True, False)])

    row = syntax(trace, next(trace.events("guard_failure"))[1].stack)
    assert (row.code, row.role) == ("flag", "test")


@pytest.mark.parametrize(("now", "codes"), [(None, ["int(n)"]), ("def (", []), ("", [])])
def test_source_that_no_longer_parses_gives_no_row_and_parsing_never_warns(record, tmp_path, now, codes):
    path, source = tmp_path / "script.py", 'pattern = "\\d"; int(n)\n'
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        code = compile(source, str(path), "exec")
    path.write_text(source if now is None else now)
    linecache.checkcache()

    def program():
        env = ShapeEnv()
        n = env.create_symintnode(env.create_symbol(6, torch._dynamo.source.ConstantSource("n")), hint=6)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            exec(code, {"n": n})

    assert [row.code for row in record(program).record.syntax] == codes
