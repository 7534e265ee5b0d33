"""A store that the first release wrote, from the command line and as a server, opens whole."""

import shutil

import pytest

import shapediag
from tests.harness import ROOT

STORE = ROOT / "tests/fixtures/store-1"
# By target: each finding's mechanism, line and basis. That release did not record callees or violations.
FINDINGS = {
    "gcd_of_size.py": [("math", 14, "inferred")],
    "two_pins.py": [("len", 9, "inferred"), ("int", 10, "inferred")],
    "duck_across_inputs.py": [("duck_sizing", 16, "recorded")],
    "workers.py": [("branch", 8, "recorded")],
}


@pytest.fixture(params=["embedded", "server"])
def client(request, workdir, serve):
    if request.param == "embedded":
        shutil.copytree(STORE, workdir / ".shapediag")
        return shapediag.Client()
    shutil.copytree(STORE, workdir / "store")
    return shapediag.Client(serve().address)


def test_each_trace_is_listed_and_diagnosed(client):
    results = {info.target: client.download(info.id) for info in client.traces()}

    assert all(result.complete for result in results.values())
    assert {
        target: sorted(
            ((each.mechanism, each.cause.line, each.basis) for each in result.findings), key=lambda e: e[1]
        )
        for target, result in results.items()
    } == FINDINGS
    assert [each.id for each in results["workers.py"].sizes().compiles] == [
        "0/0",
        "process1/0/0",
        "process1/0/1",
    ]


def test_a_server_still_answers_for_its_jobs(workdir, serve):
    shutil.copytree(STORE, workdir / "store")
    (entry,) = (STORE / "jobs").iterdir()

    status = shapediag.Client(serve().address).job(entry.stem).status()

    assert (status.state, status.trace_id) == (status.FINISHED, entry.stem)
