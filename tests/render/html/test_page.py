"""The page as a reader meets it, in a real browser, and the command that writes it."""

import pytest

import shapediag
from shapediag_proto.tracefile import Trace, encode
from shapediag_proto.v1 import repair_pb2, trace_pb2
from tests.annotated import BRANCH, recorded
from tests.browser import ENTER, TAB
from tests.harness import assert_refused, run_cli

HOSTILE = "</script><img src=x onerror=alert(1)>\"'&amp;"


@pytest.fixture
def record(workdir):
    return Trace.from_bytes(recorded()).record


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "run.sdtrace").write_bytes(recorded())
    run = run_cli("report", "run.sdtrace", "-o", "out/report.html", cwd=folder)
    assert (run.returncode, run.stdout) == (0, ""), run.stderr
    return folder / "out/report.html"


def load(workdir, record):
    (workdir / "run.sdtrace").write_bytes(encode(record))
    return shapediag.load("run.sdtrace")


def test_help_is_untried_and_ends_once_with_the_command_that_tries_it(workdir, record):
    record.header.job.label = record.header.job.script = "my model.py"
    load(workdir, record)

    assert run_cli("report", "run.sdtrace", "-o", "page.html", cwd=workdir).returncode == 0

    page = (workdir / "page.html").read_text()
    assert "<b>help (untried)</b>" in page
    assert page.count("shapediag fix &#39;my model.py&#39;") == 1


def test_a_finding_leads_to_its_line_and_the_guards_can_be_filtered(browser, page):
    browser.open(page.as_uri())
    assert browser.texts("h2")[:3] == ["Findings", "Compiles", "Source"]

    browser.click("#finding-1 .cause a")
    assert browser.texts(":target .no") == [str(BRANCH + 1)]
    assert browser.texts(":target .text") == ["    if seq > 4:"]
    assert browser.run(
        "const box = document.querySelector(':target').getBoundingClientRect();"
        "return box.top >= document.querySelector('nav').offsetHeight && box.top < innerHeight"
    )

    every = browser.texts("#guards-table tbody tr")
    browser.type("#guards-filter", f"model.py:{BRANCH + 1} 0/0")
    (left,) = browser.texts("#guards-table tbody tr")
    assert "5 <= x.shape[1]" in left
    assert browser.texts("#guards output") == [f"1 of {len(every)}"]
    browser.type("#symbols-filter", "X.SHAPE[2]")
    assert len(browser.texts("#symbols-table tbody tr")) == 2

    assert any("# </script><img src=x onerror=alert(1)>" in text for text in browser.texts("#source .text"))
    assert "hidden: [batch, 2*seq, 64]" in browser.texts("#source .shape")
    assert browser.run(
        "return [...document.links].every(a => document.querySelector(a.getAttribute('href')))"
    )
    assert browser.console() == []
    assert browser.requests() == [page.as_uri()]


def test_the_keyboard_alone_gets_from_a_finding_to_its_line(browser, page):
    browser.open(page.as_uri())

    browser.press(TAB + ENTER + TAB + TAB + ENTER)

    assert browser.texts(":focus .text") == ["    if seq > 4:"]


def test_a_range_with_no_bound_is_drawn_beyond_one_that_has(browser, page):
    browser.open(page.as_uri())

    first, second = browser.run(
        "return [...document.querySelectorAll('.ranges tr')].filter(r => r.cells[0].innerText == 'x.shape[1]')"
        ".map(r => [r.cells[2].innerText, r.querySelector('rect').getBoundingClientRect().toJSON()])"
    )

    assert first[0].startswith("5 or more") and second[0].startswith("2..4")
    assert second[1]["left"] < second[1]["right"] < first[1]["left"] < first[1]["right"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast(browser, page, scheme):
    def luminance(colour):
        parts = [int(each) / 255 for each in colour[4:-1].split(",")]
        linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    browser.prefer(scheme)
    browser.open(page.as_uri() + f"#f0-L{BRANCH + 1}")
    pairs = browser.run("""
        const own = (e) => getComputedStyle(e).backgroundColor;
        const behind = (e) => own(e).startsWith("rgba") ? behind(e.parentElement) : own(e);
        return [...document.querySelectorAll("body, body *")].map(e => [getComputedStyle(e).color, behind(e)]);
    """)

    assert (luminance(pairs[0][1]) < 0.5) == (scheme == "dark")
    for pair in {tuple(each) for each in pairs}:
        darker, lighter = sorted(map(luminance, pair))
        assert lighter / darker >= 4.5, pair


def test_any_words_of_a_trace_stay_text(browser, workdir, record):
    record.header.target = record.header.device = record.files[0].path = HOSTILE
    record.gaps.add(description=HOSTILE)
    for each in record.compiles:
        each.function = each.label = HOSTILE
    record.events.add(error=trace_pb2.Error(chain=[trace_pb2.Raised(type="ValueError", message=HOSTILE)]))
    record.end.outcome, record.end.error = "error", len(record.events)
    (workdir / "page.html").write_text(load(workdir, record).to_html(), encoding="utf-8")

    browser.open((workdir / "page.html").as_uri())

    assert browser.texts("h1") == [HOSTILE]
    assert HOSTILE in browser.texts(".finding.error")[0]
    assert browser.run("return [document.images.length, document.scripts.length]") == [0, 1]
    assert browser.console() == []


def unsafe_fix(words):
    return repair_pb2.Fix(
        safety="unsafe",
        diff=f"--- a/model.py\n+++ b/model.py\n@@ -1 +1 @@\n-if seq > 4:\r\n+    {words}\r\n",
        upstream_diff=f"--- a/lib.py\n+++ b/lib.py\n@@ -0,0 +1 @@\n+upstream {words}\n",
        steps=[{"title": f"title {words}", "change": f"change {words}"}],
        verification={
            "verdict": "verified",
            "gain": f"gain {words}",
            "calls_agreed": 9,
            "losses": [f"loss {words}"],
            "checked": [f"sizes {words}"],
            "unchecked": [f"data {words}"],
            "remaining": [{"severity": "warning", "kind": "recompile", "title": words}],
        },
    )


def test_a_fix_comes_first_and_its_words_stay_text(browser, workdir, record):
    record.fixes.append(unsafe_fix(HOSTILE).SerializeToString())
    (workdir / "page.html").write_text(load(workdir, record).to_html(), encoding="utf-8")

    browser.open((workdir / "page.html").as_uri())

    assert browser.texts("h2")[:2] == ["Verified fix", "Findings"]
    (shown,) = browser.texts("#fix")
    labels = (
        "unsafe gain",
        "loses loss",
        "change",
        "title",
        "checked sizes",
        "not checked data",
        "[recompile]",
    )
    assert [each for each in labels if f"{each} {HOSTILE}" not in shown] == []
    assert browser.texts("#fix .added") == [f"+    {HOSTILE}\n", f"+upstream {HOSTILE}\n"]
    assert browser.texts("#fix .removed") == ["-if seq > 4:\n"]
    assert browser.run("return [document.images.length, document.scripts.length]") == [0, 1]
    assert browser.console() == []


def test_only_a_verified_fix_is_shown_and_mentioned_by_show(workdir, record):
    wrong = repair_pb2.Fix(diff="+wrong", verification={"verdict": "differs"})
    record.fixes.extend([b"\xff damaged", wrong.SerializeToString()])
    assert 'id="fix"' not in load(workdir, record).to_html()
    without = run_cli("show", "run.sdtrace").stdout

    record.fixes.append(unsafe_fix("words").SerializeToString())
    page = load(workdir, record).to_html()

    assert "change words" in page and "+wrong" not in page and "to try the help" not in page
    last = "this trace holds a verified fix that loses inputs; `shapediag report` shows it\n"
    assert run_cli("show", "run.sdtrace").stdout == without + last


def test_a_trace_that_is_cut_short_or_simulated_says_so(workdir, record):
    del record.events[:]
    record.ClearField("end")
    record.header.simulated, record.header.device = True, "H100"

    page = load(workdir, record).to_html()

    assert "This trace is incomplete" in page and "Simulated for H100" in page
    assert "no shape problems" not in page and "No error, specialization" not in page


def test_the_lines_of_other_processes_are_annotated_under_their_names(workdir, record):
    parent = trace_pb2.Record(header=record.header, end=record.end, processes=[recorded(), recorded()])
    result = load(workdir, parent)

    (file,) = result.annotations().files
    (branch,) = [each for each in file.lines if each.line == BRANCH + 1]

    assert [each.compile for each in branch.recompiles] == ["process1/0/1", "process2/0/1"]
    assert set(branch.guards) <= {guard.id for each in result.compiles for guard in each.guards}
    assert branch.guards[-1] in result.to_html()


def test_the_page_does_not_say_where_the_program_ran(page, record):
    assert record.header.working_directory not in page.read_text(encoding="utf-8")


def test_it_replaces_only_a_page_and_refuses_what_is_no_trace(workdir):
    (workdir / "run.sdtrace").write_bytes(recorded())
    (workdir / "model.py").write_text("precious")

    assert_refused(run_cli("report", "run.sdtrace", "-o", "model.py"), "will not be overwritten")
    assert_refused(run_cli("report", "run.sdtrace", "-o", "."), "cannot write")
    assert_refused(run_cli("report", "model.py", "-o", "page.html"), "model.py")

    assert (workdir / "model.py").read_text() == "precious"
    assert not (workdir / "page.html").exists()
