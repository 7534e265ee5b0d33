"""End to end, against the real language server process."""

import os

import pytest

import shapediag
from shapediag_proto.tracefile import Trace, encode
from tests.annotated import BRANCH, CALL, PIN, PROGRAM, line_of, make_workspace, recorded
from tests.harness import (
    BRANCH_LINE,
    PIN_LINE,
    PINNED,
    SLEEPER,
    assert_refused,
    eventually,
    is_running,
    run_cli,
    write,
)
from tests.lsp.editor import RICH, Editor

pytestmark = pytest.mark.processes

LINEAR = "torch.nn.functional.linear(wide, weight)"


def line(located):
    return located["range"]["start"]["line"]


def underlined(diagnostic, text, codec="utf-16-le"):
    width = len("a".encode(codec))
    start, end = (diagnostic["range"][side]["character"] * width for side in ("start", "end"))
    return text.split("\n")[line(diagnostic)].encode(codec)[start:end].decode(codec)


def test_a_plain_client_gets_every_feature_from_a_trace_made_elsewhere(workdir):
    model = make_workspace(workdir / "my projéct")
    decoy = write(workdir / "my projéct/other/model.py", "print('the same name, and no more')\n")

    with Editor(model.parent.parent) as editor:
        editor.open(model)
        found = editor.diagnostics(model)

        assert underlined(found["specialization"], PROGRAM) == LINEAR
        assert "x.shape[2] is specialized to 8" in found["specialization"]["message"]
        assert "stale" not in found["specialization"]["message"]
        assert "\nhelp (untried): " in found["specialization"]["message"]
        assert (line(found["recompile"]), found["recompile"]["severity"]) == (BRANCH, 2)
        (related,) = found["recompile"]["relatedInformation"]
        assert (related["location"]["uri"], line(related["location"])) == (model.as_uri(), CALL)
        assert editor.diagnostics(decoy) == {}

        hover = editor.hover(model, BRANCH)
        assert "Guards\n5 <= x.shape[1]" in hover
        assert "needed 5 <= x.shape[1], but x.shape[1] is 3  [0/1]" in hover
        assert "x.shape[1]: 5 or more  [0/0]" in hover and "x.shape[1]: 2..4  [0/1]" in hover
        assert "Symbols born here\nx.shape[0] >= 2" in editor.hover(model, CALL)
        assert editor.hover(model, 0) is None and editor.hover(model, 500) is None

        # Nothing on the tuple `parts`, nor on the value that `flatten` goes on to change.
        assert editor.hints(model) == {
            (line_of("wide = "), 8): ": ~[batch, 2*seq, 8]",
            (PIN, 10): ": [batch, 2*seq, 64]",
            (line_of("left, right ="), 8): ": [batch, 2*seq, 32]",
            (line_of("left, right ="), 15): ": [batch, 2*seq, 32]",
            (BRANCH + 1, 26): " [2]",
        }

        (lens,) = editor.about("codeLens", model)
        assert line(lens) in (line_of("@torch.compile"), line_of("def step"))
        assert lens["command"]["title"].startswith("2 compiles, ")
        editor.ask(
            "workspace/executeCommand", **{key: lens["command"][key] for key in ("command", "arguments")}
        )
        assert "0/1 step: 0/0 needs 5 <= x.shape[1]" in editor.messages()

        on_guard, beside = ({"line": BRANCH, "character": column} for column in (8, 4))
        assert [line(each) for each in editor.about("definition", model, position=on_guard)] == [CALL]
        assert editor.about("definition", model, position=beside) is None
        assert [line(each) for each in editor.about("declaration", model, position=beside)] == [CALL]
        assert not [each for each in editor.received if "method" in each and "id" in each]


@pytest.mark.parametrize(("encoding", "codec"), [("utf-8", "utf-8"), ("utf-32", "utf-32-le")])
def test_columns_are_in_the_clients_encoding_in_a_file_with_crlf_and_a_bom(workdir, encoding, codec):
    text = "\ufeff" + PROGRAM.replace("\n", "\r\n")
    model = make_workspace(workdir, text)

    with Editor(workdir, capabilities={"general": {"positionEncodings": [encoding]}}) as editor:
        editor.open(model)
        pinned = editor.diagnostics(model)["specialization"]

        assert editor.capabilities["positionEncoding"] == encoding
        assert underlined(pinned, text, codec) == LINEAR
        assert "stale" not in pinned["message"]


def test_results_follow_an_edit_and_leave_a_line_that_changed(workdir):
    model = make_workspace(workdir)
    moved = "# a form feed ends no line: \f\n\n" + PROGRAM.replace("\n    ", "\n\t")

    with Editor(workdir) as editor:
        editor.open(model)
        editor.diagnostics(model)
        editor.change(model, moved)
        model.write_text(moved)
        found = editor.diagnostics(model)

        assert underlined(found["specialization"], moved) == LINEAR
        assert line(found["recompile"]["relatedInformation"][0]["location"]) == CALL + 2
        assert "stale" in found["recompile"]["message"]
        assert editor.hints(model)[PIN + 2, 7] == ": [batch, 2*seq, 64] (stale)"

        editor.change(model, PROGRAM.replace("seq > 4", "seq > 9"))
        found = editor.diagnostics(model)
        assert found.keys() == {"specialization", "stale"}
        assert line(found["stale"]) == 0 and "5 <= x.shape[1]" in found["stale"]["message"]
        assert editor.hover(model, BRANCH) is None

        editor.change(model, PROGRAM)
        assert "stale" not in editor.diagnostics(model)["recompile"]["message"]


def test_it_follows_the_store_through_damaged_cut_and_deleted_traces(workdir, monkeypatch):
    model = make_workspace(workdir, trace=False)
    store = workdir / "elsewhere"
    monkeypatch.setenv("SHAPEDIAG_HOME", str(store))
    write(store / "damaged.sdtrace", "not a trace at all")
    hostile = Trace.from_bytes(recorded()).record
    hostile.header.target = "[click](command:run) <b>"
    hostile.ClearField("end")

    with Editor(workdir, capabilities=RICH) as editor:
        assert editor.diagnostics(model) == {}
        assert "cannot read trace damaged" in editor.messages()

        (store / "cut.sdtrace").write_bytes(encode(hostile) + b"\x07cut")
        found = eventually(lambda: editor.diagnostics(model))
        assert "(incomplete trace)" in found["recompile"]["message"]
        assert "trace cut is incomplete" in editor.messages()
        eventually(
            lambda: all(editor.sent(f"workspace/{each}/refresh") for each in ("inlayHint", "codeLens"))
        )
        hover = editor.hover(model, BRANCH)
        assert r"\[click\](command:run) \<b\>; incomplete trace" in hover
        assert f"]({model.as_uri()}#L{CALL + 1})" in hover

        (store / "cut.sdtrace").unlink()
        eventually(lambda: not editor.diagnostics(model))
        assert editor.messages().count("cannot read trace damaged") == 1


def test_a_cause_in_a_library_is_shown_on_the_users_line(workdir):
    model = make_workspace(workdir, trace=False)
    record = Trace.from_bytes(recorded()).record
    library = record.files.add(path="/elsewhere/site-packages/layers/step.py")
    library.owner = library.LIBRARY
    for row in [*record.frames, *record.lines]:
        if row.line == BRANCH + 1 and record.files[row.file - 1].path.endswith("src/model.py"):
            row.file = len(record.files)
    (workdir / ".shapediag/run.sdtrace").write_bytes(encode(record))
    # A later run of the same target that has compiled nothing so far.
    (workdir / ".shapediag/started.sdtrace").write_bytes(encode(type(record)(header=record.header)))

    with Editor(workdir) as editor:
        found = editor.diagnostics(model)["recompile"]

        assert line(found) == CALL
        assert f"the cause is at step.py:{BRANCH + 1} as recorded" in found["message"]
        assert editor.messages() == ""


def test_it_reads_from_a_grpc_server_and_outlives_it(workdir, serve):
    model = make_workspace(workdir / "project", trace=False)
    server = serve()
    (workdir / "run.sdtrace").write_bytes(recorded())

    with Editor(workdir / "project", "--server", server.address) as editor:
        editor.open(model)
        assert editor.diagnostics(model) == {}
        with shapediag.Client(server.address) as client:
            client.upload("run.sdtrace")

        assert line(eventually(lambda: editor.diagnostics(model))["recompile"]) == BRANCH
        assert "x.shape[1]: 5 or more" in editor.hover(model, BRANCH)

        script = write(workdir / "project/hello.py", "print('from the server')")
        editor.ask("workspace/executeCommand", command="shapediag.trace", arguments=[script.as_uri()])
        assert editor.sent("window/logMessage")[0]["message"] == "from the server"
        assert len(list(server.store.glob("*.sdtrace"))) == 2

        server.stop()
        eventually(lambda: "cannot reach the server" in editor.messages())
        assert line(editor.diagnostics(model)["recompile"]) == BRANCH


@pytest.mark.slow
def test_only_the_trace_command_runs_the_file(workdir):
    ending = "import sys\nopen('ran', 'w').write(repr(sys.stdin.read()))\nprint('said')\n"
    script = write(workdir / "pinned.py", PINNED + ending)

    with Editor(workdir, capabilities=RICH) as editor:
        editor.open(script)
        assert (editor.diagnostics(script), editor.hints(script), editor.hover(script, 4)) == ({}, {}, None)
        assert os.listdir(workdir) == ["pinned.py"]

        editor.ask("workspace/executeCommand", command="shapediag.trace", arguments=[script.as_uri()])

        assert (workdir / "ran").read_text() == "''"
        assert line(editor.diagnostics(script)["specialization"]) == PIN_LINE - 1
        assert "5 <= x.shape[0]" in editor.hover(script, BRANCH_LINE - 1)
        kinds = [each["value"]["kind"] for each in editor.sent("$/progress")]
        assert (kinds[0], kinds[-1]) == ("begin", "end") and "report" in kinds
        assert "said" in [each["message"] for each in editor.sent("window/logMessage")]
        assert "pinned.py: 1 compile" in editor.messages()

        for arguments in ([], [7], ["untitled:1"], [(workdir / "absent.py").as_uri()]):
            reply = editor.wait_for(
                editor.start("workspace/executeCommand", command="shapediag.trace", arguments=arguments)
            )
            assert (
                reply["error"]["message"] == "shapediag: shapediag.trace takes the URI of a saved Python file"
            )


def test_a_run_ends_when_it_is_cancelled_and_when_the_editor_quits(workdir):
    script = write(workdir / "sleeper.py", SLEEPER)

    def start(editor):
        editor.received.clear()
        request = editor.start(
            "workspace/executeCommand", command="shapediag.trace", arguments=[script.as_uri()]
        )
        return request, int(eventually(lambda: editor.sent("window/logMessage"))[0]["message"])

    with Editor(workdir, capabilities=RICH) as editor:
        request, first = start(editor)
        editor.notify("window/workDoneProgress/cancel", token=editor.sent("$/progress")[0]["token"])
        editor.wait_for(request)
        assert not is_running(first) and "the trace is incomplete" in editor.messages()
        _, second = start(editor)

    eventually(lambda: not is_running(second))


def test_a_malformed_address_is_refused(workdir):
    assert_refused(run_cli("lsp", "--server", "nonsense"), "nonsense")
