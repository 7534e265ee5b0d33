"""What the page and the terminal say of sizes, graph breaks and source lines."""

from shapediag.render.sizes import sizes_text
from shapediag.render.terminal import report_text
from shapediag_proto.tracefile import Trace, encode
from tests.render.html import recordings


def test_graphs_with_equal_ranges_say_what_tells_them_apart(browser, project):
    result, page = project
    browser.open(page)

    terminal = sizes_text(result.sizes()).plain.split("\n\n")
    for plain, transposed, double in (browser.texts("#sizes .graph")[:3], terminal[:3]):
        assert "needs x to be float32 and contiguous" in plain
        assert "float32 and laid out in the dimension order (1, 0)" in transposed
        assert "float64 and contiguous" in double
    assert not any("besides sizes" in each for each in terminal if "translate" in each)
    assert {each.status for each in result.sizes().compiles[0].guards if "stride" in each.text} == {"layout"}


def test_a_graph_for_another_flag_says_so(browser, project):
    browser.open(project[1])

    first, second = (each for each in browser.texts("#sizes .graph") if " scale" in each.split("\n")[0])

    assert "besides sizes, it needs twice" in first and "refuses, which needs twice" in second


def test_the_limits_of_a_derived_dim_bind_and_end_where_they_were_declared(project):
    graph = project[0].sizes().compiles[-1]

    (size,) = graph.dimensions

    assert [each.text for each in size.limits][:2] == ["x.shape[0] >= 8", "x.shape[0] <= 40"]
    assert {each.status for each in graph.guards if "patches" in each.text} == {"binding"}


def test_a_note_names_the_size_that_its_line_tests(project):
    (finding,) = [each for each in project[0].findings if each.mechanism == "zero_one"]

    (step,) = [each for each in finding.related if "> 256" in each.place.source]

    assert "ids.shape[0]" in finding.title and "must know about ids.shape[1]" in step.note


def test_two_or_more_names_the_rule(browser, project):
    browser.open(project[1])

    accepts = browser.texts("#sizes .ranges td:last-child")[0]

    assert accepts.startswith("2 or more") and "torch's 0/1 rule" in accepts


def test_a_graph_break_names_what_could_not_be_traced(browser, project):
    browser.open(project[1])

    for text in (browser.texts("#compiles")[0], report_text(project[0].report, verbose=True).plain):
        assert "`print`" in text.partition("graph break at ")[2]


def test_only_a_line_that_was_cut_is_marked(browser, project):
    browser.open(project[1])

    (marked,) = [each for each in browser.texts("#source .text") if "…" in each]

    assert marked.startswith(recordings.LONG_LINE[:1000] + "…")


def test_an_empty_trace_has_no_empty_table(published):
    record = Trace.from_bytes(recordings.project()).record

    page = published(encode(type(record)(header=record.header, end={"outcome": "ok"})))[0].to_html()

    assert "<table" not in page and "No compile was recorded" in page
