"""What is made for sharing holds no argument of the program, and a page no absolute path."""

import pytest

from shapediag_proto.tracefile import Trace, encode
from tests.harness import PINNED, run_cli, write

TOKEN = "hf_s3cr3t"


@pytest.mark.effects
def test_only_the_terminal_gets_the_arguments(workdir, tmp_path_factory):
    script = write(tmp_path_factory.mktemp("elsewhere") / "train.py", PINNED + "open(__file__ + '.missing')")

    traced = run_cli("trace", "-o", "new.sdtrace", "--no-eager", "python", script, "--token", TOKEN)
    (record := Trace.open("new.sdtrace").record).header.job.args.append(TOKEN)
    (workdir / "old.sdtrace").write_bytes(encode(record))

    assert f"-- --token {TOKEN}" in traced.stdout
    assert TOKEN.encode() not in (workdir / "new.sdtrace").read_bytes()
    for trace in ("new.sdtrace", "old.sdtrace"):
        run_cli("report", trace, "-o", "page.html")
        page = (workdir / "page.html").read_text()
        assert "train.py" in page and "-- ARGS" in page
        assert TOKEN not in page + run_cli("show", trace, "--format", "json").stdout
        assert script.parent.name not in page and str(workdir.parent) not in page
