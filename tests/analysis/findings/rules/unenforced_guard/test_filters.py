"""Guards that a guard_filter_fn drops."""

import pytest
import torch
from torch import compiler

from tests.analysis.findings.rules.unenforced_guard import cases
from tests.analysis.findings.rules.unenforced_guard.cases import named_size, outcome, problems, rows, verdict


def like_vllm(entries):
    return [False for _ in entries]


def all_but_shapes(entries):
    return [each.guard_type != "SHAPE_ENV" for each in entries]


def only_shapes(entries):
    return [each.guard_type == "SHAPE_ENV" for each in entries]


@pytest.fixture
def compiled(recording):
    def record(function, keep, backend="eager", marked=True):
        x = rows(10)
        if marked:
            torch._dynamo.maybe_mark_dynamic(x, 0)
        with recording() as result:
            run = torch.compile(function, backend=backend, options={"guard_filter_fn": keep})
            run(x)
        return result, run

    return record


@pytest.mark.parametrize(
    ("function", "keep", "mechanism"),
    [
        (cases.above, like_vllm, "branch"),
        (cases.above, compiler.keep_tensor_guards_unsafe, "branch"),
        (cases.uneven, all_but_shapes, "branch"),
        (cases.blocks, compiler.keep_tensor_guards_unsafe, "number"),
        (cases.loop, like_vllm, "number"),
    ],
)
def test_the_size_that_is_named_gives_a_wrong_result(compiled, function, keep, mechanism):
    result, run = compiled(function, keep)

    (finding,) = problems(result)
    assert (finding.kind, finding.mechanism, finding.severity) == ("unenforced_guard", mechanism, "warning")
    assert finding.cause.function == function.__name__
    assert outcome(run, function, named_size(finding)) == "wrong"
    assert (verdict(result, named_size(finding)), verdict(result, 10)) == ("unchecked", "accepted")
    assert any(limit.unchecked for graph in result.sizes().compiles for limit in _limits(graph))
    with pytest.raises(AssertionError, match="runs, unchecked"):
        result.assert_accepts(x=(named_size(finding), 4))


def _limits(graph):
    return [*graph.conditions, *(limit for each in graph.dimensions for limit in each.limits)]


@pytest.mark.parametrize(
    ("function", "keep"),
    [
        (cases.above, compiler.keep_portable_guards_unsafe),
        (cases.above, compiler.skip_guard_on_globals_unsafe),
        (cases.uneven, only_shapes),
        (cases.loop, compiler.keep_tensor_guards_unsafe),
    ],
)
def test_a_guard_that_is_kept_refuses(compiled, function, keep):
    result, run = compiled(function, keep)

    assert "unenforced_guard" not in [each.kind for each in result.findings]
    assert (verdict(result, 8), outcome(run, function, 8)) == ("rejected", "right")


@pytest.mark.parametrize("function", [cases.both_ways, cases.validated, cases.positions, cases.flattened])
def test_what_eager_needs_too_is_no_finding(compiled, function):
    result, run = compiled(function, like_vllm, backend="aot_eager")

    assert problems(result) == []
    assert {outcome(run, function, n) for n in (2, 4, 7, 12, 16)} <= {"right", None}


def test_a_static_size_is_a_warning_where_the_code_reads_it(compiled):
    result, run = compiled(cases.above, like_vllm, marked=False)

    (finding,) = problems(result)
    assert (finding.mechanism, finding.cause.source.strip()) == ("static", "if x.shape[0] > 8:")
    assert (verdict(result, 4), outcome(run, cases.above, 4)) == ("unchecked", "wrong")
    assert compiled(lambda x: x * 2, like_vllm, marked=False)[0].findings == []
    assert compiled(cases.above, compiler.keep_tensor_guards_unsafe, marked=False)[0].findings == []


def test_the_filter_is_called_once(compiled):
    calls = []
    compiled(cases.above, lambda entries: calls.append(1) or like_vllm(entries))
    assert calls == [1]


def test_the_stance_that_skips_guards_still_checks_sizes(recording):
    with recording() as result:
        run = torch.compile(cases.above, backend="eager", dynamic=True)
        run(rows(10))
        with compiler.set_stance(skip_guard_eval_unsafe=True):
            assert outcome(run, cases.above, 6) == "refused"
    assert (problems(result), verdict(result, 6)) == ([], "rejected")


@pytest.mark.slow
def test_inductors_code_asserts_constant_sizes_only(compiled):
    result, run = compiled(cases.above, like_vllm, backend="inductor", marked=False)
    assert (result.findings, verdict(result, 4), outcome(run, cases.above, 4)) == ([], "rejected", "refused")

    result, run = compiled(cases.above, like_vllm, backend="inductor")
    assert outcome(run, cases.above, named_size(problems(result)[0])) == "wrong"
