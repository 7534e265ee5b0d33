"""The recorder is a guest in someone else's process: it leaves nothing behind, and its faults stay its own."""

import gc
import os
import signal
import subprocess
import sys
import textwrap
import weakref

import pytest
import torch
from torch.fx.experimental.symbolic_shapes import ShapeEnv, uninteresting_files

from shapediag_proto.tracefile import Trace
from shapediag_server.probe import Recorder, check_hooks
from shapediag_server.probe.hooks.attachment import missing
from shapediag_server.probe.observers import HOOKS


def patched_state():
    places = [hook.locate() for hook in HOOKS if not missing(hook)]
    return [vars(owner)[name] for owner, name in places], set(uninteresting_files()), list(sys.meta_path)


def branch(x):
    return x + 1 if x.shape[0] > 3 else x


def compile_once(size=5):
    torch._dynamo.reset()
    return torch.compile(branch, backend="eager", dynamic=True)(torch.ones(size))


def run_script(tmp_path, source):
    script = tmp_path / "script.py"
    script.write_text(textwrap.dedent(source))
    return subprocess.run(
        [sys.executable, script, tmp_path / "t"], capture_output=True, text=True, timeout=600
    )


def test_every_hook_attaches():
    assert check_hooks() == []


def test_every_hook_is_restored(record):
    before, during = patched_state(), []

    record(lambda: (compile_once(), during.extend(patched_state()[0])))

    assert all(old is not new for old, new in zip(before[0], during, strict=True))
    assert patched_state() == before


def test_recorders_nest_and_may_stop_in_any_order(tmp_path):
    before = patched_state()
    first, second = Recorder(tmp_path / "first"), Recorder(tmp_path / "second")

    first.start()
    compile_once()
    second.start()
    compile_once()
    first.stop()
    compile_once()
    compile_once()
    second.stop()

    traces = [Trace.open(tmp_path / name) for name in ("first", "second")]
    assert [(len(trace.record.compiles), trace.gaps) for trace in traces] == [(2, []), (3, [])]
    linked = [
        [guard.kind for _, event in trace.events("guard_set") for guard in event.guard_set.guards]
        for trace in traces
    ]
    assert linked == [["range"] * 2, ["range"] * 3]
    assert patched_state() == before


def test_a_call_that_reuses_a_graph_runs_none_of_the_recorder(record):
    files = set()

    def program():
        compiled = torch.compile(branch, backend="aot_eager", dynamic=True)
        compiled(torch.ones(5))
        sys.setprofile(lambda frame, event, arg: files.add(frame.f_code.co_filename))
        compiled(torch.ones(9))
        sys.setprofile(None)

    trace = record(program)

    assert len(trace.record.compiles) == 1
    assert any("eval_frame" in file for file in files)
    assert not [file for file in files if "shapediag_server" in file or "_shapediag_hook" in file]


def test_it_keeps_no_tensor_or_environment_alive(record):
    alive = []

    def program():
        x = torch.ones(5)
        torch._dynamo.mark_dynamic(x, 0)
        torch.compile(branch, backend="eager")(x)
        env = ShapeEnv()
        env.create_unbacked_symint()
        references = [weakref.ref(x), weakref.ref(env)]
        del x, env
        torch._dynamo.reset()
        gc.collect()
        alive.extend(reference() is not None for reference in references)

    program()
    record(program)

    # Some versions of torch keep the last environment in a cache of their own.
    assert alive[2:] == alive[:2] == [False, alive[1]]


def test_a_fault_in_the_recorder_marks_the_trace_and_spares_the_program(record, monkeypatch):
    from shapediag_server.probe.output.encoding import Encoder

    results = []
    monkeypatch.setattr(Encoder, "expr", lambda *_: 1 / 0)

    trace = record(lambda: results.append(compile_once()), complete=False)

    assert torch.equal(results[0], torch.full((5,), 2.0))
    assert "the recorder failed at" in trace.gaps[0]


def test_a_forked_child_writes_nothing(record):
    def program():
        child = os.fork()
        if not child:
            ShapeEnv().create_unbacked_symint()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        compile_once()

    assert [event.symbol.backed for _, event in record(program).events("symbol")] == [True]


def test_settings_made_after_importing_torch_still_apply_and_a_full_disk_is_survived(tmp_path):
    run = run_script(
        tmp_path,
        """
        import os, resource, signal, sys, torch
        from shapediag_server.probe import Recorder
        recorder = Recorder(sys.argv[1])
        recorder.start()
        assert "torch._dynamo" not in sys.modules
        os.environ["TORCHDYNAMO_CAPTURE_SCALAR_OUTPUTS"] = "1"
        torch.compile(lambda x: x * x.sum().item(), backend="eager")(torch.ones(3, dtype=torch.long))
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(sys.argv[1]) + 50, -1))
        print(torch.compile(lambda y: y + 1, backend="eager", dynamic=True)(torch.ones(3)).sum().item())
        recorder.stop()
        """,
    )

    assert (run.returncode, run.stdout) == (0, "6.0\n"), run.stderr
    trace = Trace.open(tmp_path / "t")
    assert [event.symbol.name for _, event in trace.events("symbol")] == ["u0"]
    assert not trace.complete


@pytest.mark.slow
def test_a_killed_process_keeps_its_guards(tmp_path):
    run = run_script(
        tmp_path,
        """
        import os, signal, sys, torch
        from shapediag_server.probe import Recorder
        Recorder(sys.argv[1]).start()
        kill = lambda gm, inputs: os.kill(os.getpid(), signal.SIGKILL)
        torch.compile(lambda x: x + 1 if x.shape[0] > 3 else x, backend=kill, dynamic=True)(torch.ones(5))
        """,
    )

    trace = Trace.open(tmp_path / "t")
    assert run.returncode == -signal.SIGKILL
    assert (len(trace.event_ids("guard")), trace.complete, trace.outcome) == (1, False, "crashed")
