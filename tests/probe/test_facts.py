"""What the recorder writes down, on real compiles."""

import threading

import pytest
import torch
from torch.export import Dim, export
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import ShapeEnv, guard_or_false

from shapediag_proto.v1 import trace_pb2 as pb
from shapediag_server.analysis import diagnose
from shapediag_server.analysis.model import places
from shapediag_server.analysis.model.compiles import compiles


def facts(trace, kind):
    return [getattr(event, kind) for _, event in trace.events(kind)]


def line_of(trace, event):
    return places.innermost(trace, event.stack).source.strip()


def guards(trace, number=0):
    return {guard.text: guard for guard in diagnose(trace).compiles[number].guards}


def dynamic(function, backend="eager", **options):
    return torch.compile(function, backend=backend, dynamic=True, **options)


def test_symbols_have_source_hint_and_range_and_equal_sizes_share_one(record, device):
    trace = record(lambda: dynamic(lambda x: x + 1)(torch.ones(5, 5, 1, device=device)))

    (symbol,) = facts(trace, "symbol")
    assert (symbol.source, symbol.backed) == ("L['x'].size()[0]", True)
    assert [trace.expr(each).as_int for each in (symbol.hint, symbol.lower)] == [5, 2]
    assert trace.expr(symbol.upper).op == "Infinity"
    assert [(each.symbol, each.source) for each in facts(trace, "reuse")] == [
        (symbol.name, "L['x'].size()[1]")
    ]
    assert [(each.source, each.value) for each in facts(trace, "constant")] == [("L['x'].size()[2]", 1)]


def test_a_guard_has_its_line_and_causes_its_consequences(record, device):
    def halve(x, y):
        if x.shape[0] % 2 == 0:
            x = x * 2
        return x + y

    def program():
        x, y = torch.ones(6, device=device), torch.ones(6, device=device)
        torch._dynamo.mark_dynamic(x, 0)
        torch._dynamo.mark_dynamic(y, 0)
        torch.compile(halve, backend="eager")(x, y)

    trace = record(program)

    ((_, divisible),) = trace.events("divisibility")
    ((_, replaced),) = trace.events("replacement")
    assert line_of(trace, trace.event(divisible.cause)) == "if x.shape[0] % 2 == 0:"
    assert line_of(trace, trace.event(replaced.cause)) == "return x + y"
    assert places.calls(trace, trace.event(replaced.cause).torch_stack)
    assert {symbol.declaration.how for symbol in facts(trace, "symbol")} == {"mark_dynamic"}


def test_every_installed_guard_is_linked_to_its_line(record, device):
    def mix(x, y, z):
        if x.shape[0] > 4:
            x = x + 1
        if x.shape[1] % 2:
            x = x * 2
        return x.sum(0) + y, z + 1

    def program():
        y = torch.ones(7, device=device)
        torch._dynamo.maybe_mark_dynamic(y, 0)
        dynamic(mix)(torch.ones(6, 7, device=device), y, torch.ones(6, device=device))

    found = guards(record(program))

    by_kind = {guard.kind: guard.location.source.strip() for guard in found.values()}
    assert found["5 <= x.shape[0]"].location.source.strip() == "if x.shape[0] > 4:"
    assert by_kind["condition"] == "if x.shape[1] % 2:"
    assert by_kind["replacement"] == "return x.sum(0) + y, z + 1"
    assert by_kind["duck"].startswith("dynamic(mix)(")
    assert by_kind["stride"].startswith("dynamic(mix)(")
    assert all(guard.location.line and guard.origin != "unknown" for guard in found.values())


def test_unbacked_symbols_asserts_and_assumed_defaults(record, device):
    def take(x):
        kept = x[x > 0]
        torch._check(kept.shape[0] >= 1)
        if guard_or_false(kept.shape[0] == 3):
            return kept
        return kept * 2

    trace = record(lambda: torch.compile(take, backend="eager", fullgraph=True)(torch.ones(4, device=device)))

    ((_, born),) = trace.events("symbol")
    assert not born.symbol.backed
    assert line_of(trace, born) == "kept = x[x > 0]"
    asserted = [line_of(trace, event) for _, event in trace.events("guard") if event.guard.runtime_assert]
    assert "torch._check(kept.shape[0] >= 1)" in asserted
    assumed = {line_of(trace, event): event.assumption.value for _, event in trace.events("assumption")}
    assert assumed["if guard_or_false(kept.shape[0] == 3):"] is False


def test_suppressed_and_frozen_guards_are_told_from_live_ones(record, device):
    sizes = []

    def backend(gm, inputs):
        (size,) = {each.node: each for each in inputs if isinstance(each, torch.SymInt)}.values()
        with size.node.shape_env.suppress_guards():
            assert size < 100
        assert size < 200
        sizes.append(size)
        return gm.forward

    def program():
        dynamic(lambda x: x + 1, backend)(torch.ones(5, device=device))
        assert sizes[0] < 50

    trace = record(program)

    seen = [(event.guard.status, event.phase, line_of(trace, event)) for _, event in trace.events("guard")]
    assert seen == [
        (pb.Guard.SUPPRESSED, "backend", "assert size < 100"),
        (pb.Guard.LIVE, "backend", "assert size < 200"),
        (pb.Guard.FROZEN, "runtime", "assert sizes[0] < 50"),
    ]
    assert list(guards(trace)) == ["2 <= x.shape[0] and x.shape[0] <= 199"]


def test_simplification_has_before_after_and_time(record, device):
    def rejoin(x):
        torch._check(x.shape[0] % 4 == 0)
        return x + 1 if x.shape[0] // 4 * 4 > 6 else x

    trace = record(lambda: dynamic(rejoin)(torch.ones(8, device=device)))

    changed = [
        each
        for each in facts(trace, "simplification")
        if each.step == "simplify" and each.after != each.before
    ]
    assert any("FloorDiv" in {node.op for node in trace.expr(each.before).walk()} for each in changed)
    assert all(0 < each.self_ns <= each.elapsed_ns for each in changed)


def test_a_failing_division_keeps_its_operands_and_the_cause_chain(record, device):
    def wrap(x, y):
        return x * (x.shape[0] % (y.shape[0] - 3))

    trace = record(
        lambda: dynamic(wrap, fullgraph=True)(torch.ones(5, device=device), torch.ones(3, device=device)),
        raises=True,
    )

    (division,) = [each for each in facts(trace, "arithmetic") if each.raised]
    assert (division.op, trace.expr(division.right).op, trace.expr(division.right_hint).as_int) == (
        "mod",
        "Add",
        0,
    )
    chain = [each.type for each in trace.event(trace.record.end.error).error.chain]
    assert chain[0].startswith("torch._dynamo")
    assert "ZeroDivisionError" in chain


def test_a_guard_from_a_backward_formula_gets_the_forward_line(record, device):
    def running(x):
        product = torch.cumprod(x, 1)
        return (product * 2).sum()

    trace = record(lambda: dynamic(running, "aot_eager")(torch.rand(3, 5, device=device, requires_grad=True)))

    (event,) = [event for _, event in trace.events("replacement") if "Backward" in event.torch_operator]
    assert (event.phase, line_of(trace, event)) == ("aot_autograd", "product = torch.cumprod(x, 1)")


def total(x):
    doubled = x * 2
    return doubled.sum()


@pytest.mark.slow
def test_inductor_guards_get_a_line_and_a_warm_cache_marks_them_replayed(
    record, device, tmp_path, monkeypatch
):
    def program():
        dynamic(total, "inductor")(torch.ones(100, device=device))

    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "cache"))
    with torch._inductor.config.patch(fx_graph_cache=True):
        cold, warm = record(program), record(program)

    made = [event for _, event in cold.events("guard") if event.phase.startswith("inductor")]
    assert "return doubled.sum()" in {line_of(cold, event) for event in made if event.stack}
    assert not any(guard.replayed for guard in facts(cold, "guard"))
    assert {guard.replayed for guard in facts(warm, "guard")} == {True}


def test_restarts_breaks_and_failed_guards(record, device):
    @torch.compile(backend="eager")
    def step(x, flag):
        x = x + flag
        torch._dynamo.graph_break()
        return x * 2

    def program():
        step(torch.ones(4, 3, device=device), True)
        step(torch.ones(6, 3, device=device), False)

    trace = record(program)

    first = compiles(trace)[0]
    assert (first.row.label, first.function, first.end.outcome) == ("0/0", "step", "ok")
    assert trace.event_ids("restart", compile=first.id)
    assert trace.environment(first.env.id).attempt == 1
    assert {line_of(trace, event) for _, event in trace.events("graph_break")} == {
        "torch._dynamo.graph_break()"
    }
    assert {each.source for each in facts(trace, "automatic_dynamic")} == {"L['x']"}
    _, failed = next(trace.events("guard_failure"))
    passed = {
        each.name: [trace.expr(size).as_int for size in each.value.sizes]
        for each in failed.guard_failure.values
    }
    assert (failed.guard_failure.cached_compile, passed["L['x']"]) == (first.id, [6, 3])
    assert [check.now for check in failed.guard_failure.checks] == ["False"]
    assert "False)" in places.call_place(trace, failed.compile).source


class Gate(torch.nn.Module):
    def forward(self, x):
        if x.shape[0] > 3:
            return x + 1
        return x


@pytest.mark.parametrize("strict", [False, True])
def test_export(record, device, strict):
    shapes = ({0: Dim.DYNAMIC(min=3, max=64)},)
    trace = record(
        lambda: export(Gate(), (torch.ones(8, device=device),), dynamic_shapes=shapes, strict=strict)
    )

    (compiled,) = diagnose(trace).compiles
    assert (compiled.entry, compiled.function) == ("export", "forward")
    assert [symbol.name for symbol in compiled.symbols] == ["x.shape[0]"]
    assert "if x.shape[0] > 3:" in {guard.location.source.strip() for guard in compiled.guards}


def test_make_fx(record, device):
    trace = record(lambda: make_fx(Gate(), tracing_mode="symbolic")(torch.ones(8, device=device)))

    ((_, guard),) = trace.events("guard")
    assert (guard.phase, line_of(trace, guard)) == ("make_fx", "if x.shape[0] > 3:")
    assert [symbol.range for symbol in diagnose(trace).compiles[0].symbols] == ["x.shape[0] >= 4"]


def test_a_decorated_function_goes_by_its_own_names(record, device):
    def logged(function):
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)

        return wrapper

    @logged
    def embed(tokens, mask=None):
        return tokens * mask.sum()

    trace = record(lambda: dynamic(embed)(torch.ones(4, device=device), mask=torch.ones(5, device=device)))

    (compiled,) = diagnose(trace).compiles
    assert compiled.function == "embed"
    assert {symbol.name for symbol in compiled.symbols} == {"tokens.shape[0]", "mask.shape[0]"}


def test_threads_keep_their_own_compiles(record, device):
    def small(a):
        return a + 1 if a.shape[0] < 10 else a

    def large(b):
        return b + 1 if b.shape[0] > 10 else b

    def program():
        calls = [
            (torch.compile(function, backend="eager"), torch.ones(size, device=device))
            for function, size in ((small, 5), (large, 50))
        ]
        for _, value in calls:
            torch._dynamo.mark_dynamic(value, 0)
        threads = [threading.Thread(target=function, args=(value,)) for function, value in calls]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    compiles = diagnose(record(program)).compiles

    assert {each.function: [symbol.range for symbol in each.symbols] for each in compiles} == {
        "small": ["2 <= a.shape[0] <= 9"],
        "large": ["b.shape[0] >= 11"],
    }


def test_a_change_that_bypasses_the_hooks_marks_the_trace(record):
    env = ShapeEnv()

    def program():
        symbol = env.create_unbacked_symint().node.expr
        env.replacements[symbol] = 2 * env.create_unbacked_symint().node.expr

    assert "missed the replacement of u0" in record(program, complete=False).gaps[0]


def test_a_hook_that_cannot_attach_marks_the_trace(record, monkeypatch):
    monkeypatch.delattr(ShapeEnv, "_add_divisible")

    assert "ShapeEnv._add_divisible could not attach" in record(lambda: None, complete=False).gaps[0]
