"""A diff that is copied from the page, or piped from the terminal, applies."""

import subprocess

import pytest

from shapediag.cli._output import print_text
from shapediag.render.repairs import repair_text
from shapediag_proto.diffs import unified
from shapediag_proto.tracefile import Trace, encode
from shapediag_proto.v1 import job_pb2, repair_pb2
from tests.render.html import recordings

BEFORE = "def f(x):\n\tn = len(x)  \n\treturn '<é>', n" + " " * 120 + "\n\n"
line_ends = pytest.mark.parametrize("end", ["\n", "\r\n"], ids=["lf", "crlf"])


class Change:
    """It edits one file and adds another."""

    def __init__(self, folder, end, before=BEFORE):
        self._folder, before = folder, before.replace("\n", end).encode()
        self._after = before.replace(b"len(x)", b"x.shape[0]")
        (folder / "model.py").write_bytes(before)
        diff = unified(job_pb2.FileChange(before=before, after=self._after), "model.py")
        diff += unified(job_pb2.FileChange(after=b"pass\n"), "new.py")
        self.fix = recordings.verified_fix(diff.decode())

    def trace(self):
        record = Trace.from_bytes(recordings.project()).record
        record.fixes.append(self.fix)
        return encode(record)

    def is_made_by(self, text):
        subprocess.run(["git", "apply"], input=text.encode(), cwd=self._folder, check=True)
        files = [(self._folder / each).read_bytes() for each in ("model.py", "new.py")]
        return files == [self._after, b"pass\n"]


@line_ends
@pytest.mark.parametrize("way", ["button", "selection"])
def test_from_the_page(browser, published, tmp_path, end, way):
    change = Change(tmp_path, end, f"# {way}\n{BEFORE}")
    browser.open(published(change.trace())[1])

    if way == "button":
        browser.click("#fix .copy")
    else:
        browser.run("getSelection().selectAllChildren(document.querySelector('#fix pre'))")
        browser.edit("copy")

    assert change.is_made_by(browser.clipboard())


@line_ends
def test_from_the_terminal(tmp_path, capsys, end):
    change = Change(tmp_path, end)

    print_text(repair_text(repair_pb2.Repair(fixes=[repair_pb2.Fix.FromString(change.fix)])))

    printed = capsys.readouterr().out
    assert change.is_made_by(printed)
    assert ("CRLF" in printed) == (end == "\r\n")


def test_a_diff_that_holds_an_absolute_path_is_shortened_and_not_offered(published, tmp_path):
    change = Change(tmp_path, "\n", f"data = '/home/someone/data.csv'\n{BEFORE}")

    page = published(change.trace())[0].to_html()

    assert "someone" not in page and "<button" not in page
    assert "a copy of this diff would not apply" in page
