"""Links, Back, and the filters."""

import re

import pytest

from shapediag.render.sizes import sizes_text
from shapediag_proto.tracefile import Trace, encode
from tests.browser import ENTER, TAB
from tests.render.html import recordings

INTO_LIBRARY = "#sizes a[title^=attention]"
TOP = f"return document.querySelector('{INTO_LIBRARY}').getBoundingClientRect().top"


def shown_guards(browser):
    return [each.strip() for each in browser.texts("#guards-table tbody td:first-child")]


@pytest.mark.parametrize("width", [400, 640, 1280])
def test_back_from_a_folded_file_returns_to_the_same_row(browser, project, width):
    browser.resize(width)
    browser.open(project[1])
    browser.run(f"document.querySelector('{INTO_LIBRARY}').scrollIntoView({{block: 'center'}})")
    before = browser.run(TOP)

    browser.click(INTO_LIBRARY)
    assert "x.shape[0] < 100" in browser.texts(":target .text")[0]
    browser.back()
    browser.settle()

    assert browser.run(TOP) == pytest.approx(before, abs=2)


def test_after_back_the_keyboard_goes_on_from_the_link(browser, project):
    browser.open(project[1] + "#sizes")
    number = "return [...document.links].indexOf(document.activeElement)"
    browser.run(f"document.querySelector('{INTO_LIBRARY}').focus()")
    before = browser.run(number)

    browser.press(ENTER)
    browser.back()
    browser.settle()
    browser.press(TAB)

    assert browser.run(number) == before + 1


def test_a_guard_is_found_by_each_path_that_sizes_prints(browser, project):
    result, page = project
    printed = sizes_text(result.sizes()).plain
    limits = [each for graph in result.sizes().compiles for size in graph.dimensions for each in size.limits]

    for ending in ("enc/model.py", "dec/model.py", "long_name.py"):
        browser.open(page)
        browser.type("#guards-filter", re.search(rf"\S*{ending}:\d+,", printed)[0])

        assert set(shown_guards(browser)) == {
            each.guard for each in limits if each.location.file.endswith(ending)
        }


def test_an_id_finds_its_guard_alone_and_still_does_on_return(browser, published):
    record = Trace.from_bytes(recordings.project()).record
    guards = next(each.guard_set for each in record.events if each.guard_set.final).guards
    guards.extend([guards[0]] * 10)
    browser.open(published(encode(record))[1])
    assert "0/0:g11" in shown_guards(browser)

    # With this listener the page is loaded again, and not kept in memory.
    browser.run("addEventListener('unload', () => {})")
    browser.type("#guards-filter", "0/0:g1")
    assert shown_guards(browser) == ["0/0:g1"]
    browser.run("location = 'about:blank'")
    browser.back()
    browser.settle()

    assert shown_guards(browser) == ["0/0:g1"]


def test_files_of_one_name_are_told_apart(browser, project):
    browser.open(project[1])

    places = set(browser.texts("#sizes .place"))

    assert {"enc/model.py:2", "dec/model.py:2"} <= places and "model.py:2" not in places


def test_a_place_in_a_note_is_a_link(browser, project):
    browser.open(project[1])

    browser.click("#sizes .aside a")

    assert browser.texts(":target .text") == ['    print("hello")']


def test_a_place_in_the_heading_of_a_fix_is_a_link(browser, published):
    trace = Trace.from_bytes(recordings.project())
    record = trace.record
    cause = {"file": next(each.path for each in record.files if "dec/" in each.path), "line": 2}
    steps = [{"change": "rewrite model.py:2, and not missing.py:2", "cause": cause}]
    record.fixes.append(recordings.verified_fix("+x\n", steps))
    browser.open(published(encode(record))[1])
    assert browser.texts("#fix .steps b") == ["rewrite dec/model.py:2, and not missing.py:2"]

    browser.click("#fix .steps b a")

    assert "4096" in browser.texts(":target .text")[0]
