"""Quick fixes, against the real language server process."""

import psutil
import pytest

import shapediag
from shapediag_proto.diffs import unified
from shapediag_proto.tracefile import Trace, encode
from shapediag_proto.v1 import repair_pb2
from shapediag_proto.v1.job_pb2 import FileChange
from tests.annotated import BRANCH, PIN, PROGRAM, make_workspace, recorded
from tests.harness import SLEEPER, eventually, is_running, run_cli, write
from tests.lsp.editor import ACTIONS, RICH, Editor, edited

FIXED = "import patches\n" + PROGRAM.replace("linear(wide, weight)", "linear(wide, weight[:])")
SEARCH = "Search for a verified fix (runs src/model.py again, several times)"

VARIED = """\
import sys

import torch


@torch.compile(backend="eager")
def mean(x):
    return x.mean(0)


for rows in sys.argv[1:]:
    mean(torch.ones(int(rows), 8))
"""


def diff_of(name, before, after):
    return unified(FileChange(before=before and before.encode(), after=after.encode()), name).decode()


DIFF = diff_of("src/model.py", PROGRAM, FIXED)


def store(root, *fixes, job=None):
    """The recorded trace, holding these fixes for its specialization."""
    record, path = Trace.from_bytes(recorded()).record, root / ".shapediag/first.sdtrace"
    path.write_bytes(recorded())
    findings = {each.kind: each for each in shapediag.load(path).findings}
    for number, fields in enumerate(fixes):
        fix = repair_pb2.Fix(
            safety="safe",
            steps=[{"finding": findings["specialization"].id, "change": f"change\n{number}"}],
            verification={"verdict": "verified", "remaining": [findings["recompile"]]},
        )
        fix.MergeFrom(repair_pb2.Fix(**fields))
        record.fixes.append(fix.SerializeToString())
    if job:
        record.header.job.CopyFrom(type(record.header.job)(**job))
    path.write_bytes(encode(record))


def titles(actions):
    return [each["title"] for each in actions]


def test_a_stored_fix_is_offered_while_it_fits_the_buffer(workdir):
    model = make_workspace(workdir / "my projéct")
    root, module = model.parent.parent, model.parent / "patches.py"
    store(root, {"diff": DIFF + diff_of("src/patches.py", None, "x = 1\n")})

    with Editor(root, capabilities=RICH) as editor:
        editor.open(model)
        (action,) = editor.actions(model, PIN)
        own, created, filled = action["edit"]["documentChanges"]

        assert (action["title"], action["kind"]) == ("Verified fix: change 0", "quickfix")
        assert action["isPreferred"] and action["diagnostics"] == [
            editor.diagnostics(model)["specialization"]
        ]
        assert own["textDocument"] == {"uri": model.as_uri(), "version": 1}
        assert [each["newText"] for each in own["edits"]] == ["import patches\n", "[:]"]
        assert edited(PROGRAM, own["edits"]) == FIXED
        assert created == {"kind": "create", "uri": module.as_uri()}
        assert filled["textDocument"] == {"uri": module.as_uri(), "version": None}
        assert edited("", filled["edits"]) == "x = 1\n"

        assert titles(editor.actions(model, BRANCH)) == [SEARCH]
        assert editor.actions(model, 0) == editor.actions(model, PIN, only=["source.fixAll"]) == []

        def moved(text):
            return text.replace("def widen(x):\n", "def widen(x):\n    # 😀 \f\n\n")

        version = editor.change(model, moved(PROGRAM))
        action, search = editor.actions(model, PIN + 2, only=["quickfix"])
        own = action["edit"]["documentChanges"][0]
        assert "stale" in action["title"] and not action["isPreferred"] and search["title"] == SEARCH
        assert own["textDocument"]["version"] == version
        assert edited(moved(PROGRAM), own["edits"]) == moved(FIXED)

        editor.change(model, PROGRAM.replace("= widen(x)", "= widen(x + 1)"))
        assert titles(editor.actions(model, PIN)) == [SEARCH]

        editor.change(model, PROGRAM)
        module.write_text("precious")
        assert titles(editor.actions(model, PIN)) == [SEARCH]
        assert model.read_text(encoding="utf-8") == PROGRAM


def test_a_fix_is_made_neither_twice_nor_to_a_copy_of_its_lines(workdir):
    model = make_workspace(workdir)
    fixed = PROGRAM.replace("    flat = torch.cat(", "    torch._check(seq > 0)\n    flat = torch.cat(")
    copy = PROGRAM[PROGRAM.index("@torch") : PROGRAM.index("for length")].replace("def step", "def other")
    store(workdir, {"diff": diff_of("src/model.py", PROGRAM, fixed)})

    with Editor(workdir, capabilities=RICH) as editor:
        editor.open(model)
        assert titles(editor.actions(model, PIN)) == ["Verified fix: change 0"]
        for text in (fixed, fixed + copy, PROGRAM + copy, PROGRAM.replace("parts =", "pieces =") + copy):
            editor.change(model, text)
            assert titles(editor.actions(model, PIN)) == [SEARCH]


def test_a_plain_editor_gets_only_what_is_verified_whole_and_inside_the_workspace(workdir):
    def saved(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    model = make_workspace(workdir / "project", saved(PROGRAM))
    write(workdir / "outside.py", "x = 1\n")
    store(
        workdir / "project",
        {"diff": DIFF, "safety": "unsafe", "verification": {"losses": ["x.shape[0] above 9"]}},
        {"diff": DIFF, "verification": {"verdict": "unknown"}},
        {"diff": DIFF + diff_of("src/patches.py", None, "x = 1\n")},
        {"diff": DIFF + diff_of("../outside.py", "x = 1\n", "x = 2\n")},
        {"diff": DIFF + diff_of("src/absent.py", "x = 1\n", "x = 2\n")},
        {"diff": DIFF.replace("[:]", "\ufffd")},
        {"diff": "no diff"},
    )

    with Editor(
        workdir / "project", capabilities=ACTIONS | {"general": {"positionEncodings": ["utf-8"]}}
    ) as editor:
        editor.open(model)
        (action,) = editor.actions(model, PIN)

    assert action["title"] == "Unsafe fix, loses x.shape[0] above 9: change 0" and not action["isPreferred"]
    assert edited(saved(PROGRAM), action["edit"]["changes"][model.as_uri()], "utf-8") == saved(FIXED)


def test_an_editor_that_takes_only_commands_gets_no_edit(workdir):
    model = make_workspace(workdir)
    store(workdir, {"diff": DIFF})

    with Editor(workdir) as editor:
        assert editor.actions(model, PIN) == [
            {"title": SEARCH, "command": "shapediag.fix", "arguments": [model.as_uri()]}
        ]


def test_a_servers_trace_gives_its_fix_but_not_its_command_line(workdir, serve):
    server = serve()
    model = make_workspace(workdir / "project")
    store(workdir / "project", {"diff": DIFF}, job={"label": "src/model.py", "module": "this"})
    with shapediag.Client(server.address) as client:
        client.upload(workdir / "project/.shapediag/first.sdtrace")

    with Editor(workdir / "project", "--server", server.address, capabilities=RICH) as editor:
        assert titles(editor.actions(model, PIN)) == ["Verified fix: change 0"]
        assert editor.actions(model, BRANCH) == []
        reply = editor.wait_for(
            editor.start("workspace/executeCommand", command="shapediag.fix", arguments=[model.as_uri()])
        )
        assert "cannot be run again from here" in reply["error"]["message"]


def test_a_search_can_be_cancelled(workdir):
    script = write(workdir / "sleeper.py", SLEEPER)

    with Editor(workdir, capabilities=RICH) as editor:
        command = {"command": "shapediag.fix", "arguments": [script.as_uri()]}
        request = editor.start("workspace/executeCommand", **command)
        eventually(lambda: any(each["value"]["kind"] == "report" for each in editor.sent("$/progress")))
        again = editor.wait_for(editor.start("workspace/executeCommand", **command))
        workers = psutil.Process(editor.process.pid).children(recursive=True)
        editor.notify("window/workDoneProgress/cancel", token=editor.sent("$/progress")[0]["token"])

        assert "error" not in editor.wait_for(request)
        assert "running already" in again["error"]["message"]
        assert "sleeper.py: no fix found" in editor.messages() and "cancel" in editor.messages()
        assert workers and eventually(lambda: not any(is_running(each.pid) for each in workers))


@pytest.mark.slow
def test_a_search_runs_the_traced_command_and_its_fix_becomes_a_quick_fix(workdir):
    script = write(workdir / "mean.py", VARIED)
    assert run_cli("trace", "mean.py", "--", 3, 4).returncode == 0

    with Editor(workdir, capabilities=RICH) as editor:
        editor.open(script)
        line = editor.diagnostics(script)["recompile"]["range"]["start"]["line"]
        (search,) = editor.actions(script, line)
        editor.ask(
            "workspace/executeCommand", command="shapediag.fix", arguments=search["command"]["arguments"]
        )
        (action,) = editor.actions(script, line)

        assert "to try edits" in editor.messages()
        assert "found a verified fix (2 graphs to 1); take it from" in editor.messages()
        assert any(", run " in each["value"].get("message", "") for each in editor.sent("$/progress"))

    (own,) = action["edit"]["documentChanges"]
    stored = shapediag.load()
    assert action["title"].startswith("Verified fix: ") and script.read_text() == VARIED
    assert diff_of("mean.py", VARIED, edited(VARIED, own["edits"])) == stored._fixes()[0].diff
    assert "2 graphs to 1" in stored.to_html()
