"""`shapediag mcp`, through the SDK's own client."""

import sys

import psutil
import pytest

from tests.harness import write

pytestmark = pytest.mark.processes

mcp = pytest.importorskip("mcp")
anyio = pytest.importorskip("anyio")
PINNED = """\
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return x * len(x)
print("the program's own output")
torch.export.export(Model(), (torch.ones(6, 3),), dynamic_shapes=({0: torch.export.Dim("rows")},))
"""


def talk(conversation):
    async def main():
        server = mcp.StdioServerParameters(command=sys.executable, args=["-m", "shapediag", "mcp"])
        async with mcp.Client(server) as client:
            return await conversation(client)

    return anyio.run(main)


def test_a_client_finishes_a_repair(tmp_path):
    write(tmp_path / "model.py", PINNED)
    given, reports = {"target": "model.py", "directory": str(tmp_path)}, []

    async def note(progress, total, message):
        reports.append(progress)

    async def conversation(client):
        traced = await client.call_tool("trace", given)
        return traced, await client.call_tool("fix", given | {"apply": True}, progress_callback=note)

    traced, fixed = talk(conversation)

    assert not traced.is_error and "model.py:4" in traced.content[0].text
    assert "own output" not in traced.content[0].text
    assert not fixed.is_error and "verified, safe" in fixed.content[0].text
    assert "x * x.shape[0]" in (tmp_path / "model.py").read_text()
    assert reports and reports == sorted(set(reports))


@pytest.mark.slow
def test_a_client_gets_a_reproducer_and_an_export(tmp_path):
    write(tmp_path / "model.py", PINNED)
    write(tmp_path / "eager.py", "import torch\ntorch.nn.Linear(3, 2)(torch.ones(4, 3))")
    here = {"directory": str(tmp_path)}

    async def conversation(client):
        reduced = await client.call_tool("repro", {"target": "model.py", **here})
        return reduced, await client.call_tool("export", {"target": "eager.py", "output": "net.pt2", **here})

    reduced, exported = talk(conversation)

    assert "reproduced" in reduced.content[0].text and "len(x)" in (tmp_path / "repro.py").read_text()
    assert "exported" in exported.content[0].text and (tmp_path / "net.pt2").exists()


def test_bad_input_is_a_result_that_names_the_cause(tmp_path):
    here = {"directory": str(tmp_path)}
    calls = {
        "missing.py": ("fix", {"target": "missing.py", **here}),
        "no folder": ("trace", {"target": "a.py", "directory": str(tmp_path / "gone")}),
        "quotation": ("check", {"target": "'a.py", **here}),
        "--unconfined": ("check", {"target": "a.py --unconfined", **here}),
    }

    async def conversation(client):
        names = {tool.name for tool in (await client.list_tools()).tools}
        return names, {words: await client.call_tool(*call) for words, call in calls.items()}

    names, results = talk(conversation)

    assert names >= {"trace", "why", "check", "export", "fix", "verify", "repro"}
    for words, result in results.items():
        assert (
            result.is_error and words in result.content[0].text and "Traceback" not in result.content[0].text
        )


def test_a_cancelled_call_ends_its_program(tmp_path):
    write(tmp_path / "slow.py", "import os, time\nos.mkdir(f'pid-{os.getpid()}')\ntime.sleep(600)\n")

    async def conversation(client):
        with anyio.fail_after(120):
            async with anyio.create_task_group() as group:
                group.start_soon(client.call_tool, "trace", {"target": "slow.py", "directory": str(tmp_path)})
                while not (started := list(tmp_path.glob("pid-*"))):
                    await anyio.sleep(0.1)
                group.cancel_scope.cancel()
            while psutil.pid_exists(int(started[0].name[4:])):
                await anyio.sleep(0.1)
        return await client.list_tools()

    assert talk(conversation).tools
