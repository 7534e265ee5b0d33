"""What the commands say where confinement is missing, or stands in the program's way."""

import os

import pytest

from tests.experiments.confining import mock_server
from tests.experiments.projects import project_on

DYNAMIC = ('"eager")', '"eager", dynamic=True)')
RECOMPILING = """\
import torch
f = torch.compile(lambda x: x * 2, backend="eager")
for rows in (3, 4):
    f(torch.ones(rows))
"""
FAILING = """\
import torch
x = torch.ones(4)
torch._dynamo.mark_dynamic(x, 0)
torch.compile(lambda x: x + torch.ones(4), backend="eager")(x)
"""
HUNGRY = """\
import torch
def double(x):
    if len(x) != 3:
        raise torch.OutOfMemoryError("CUDA out of memory")
    return x * 2
torch.compile(double, backend="eager")(torch.ones(3))
"""
WRITING = 'open("ran.txt", "a").write("ran")\n'


@pytest.mark.parametrize(
    "words",
    [
        ("fix", "main.py"),
        ("verify", "main.py", "--patch", "x.diff"),
        ("cover", "main.py:f", "--range", "n=1..4"),
    ],
)
def test_with_no_confinement_nothing_runs(words):
    with project_on("bare") as project:
        project.write("main.py", WRITING)
        project.write("x.diff", f"--- a/main.py\n+++ b/main.py\n@@ -1 +1 @@\n-{WRITING}+pass\n")

        run = project.shapediag(*words)

    assert (run.returncode, run.stdout, len(run.stderr.splitlines())) == (2, "", 1)
    assert "--unconfined" in run.stderr and "Landlock" in run.stderr


@pytest.mark.effects
@pytest.mark.parametrize(
    ("kind", "name"), [("namespaces", "namespaces"), ("container", "landlock"), ("bare", "none")]
)
@pytest.mark.slow
def test_doctor_names_the_protection(kind, name):
    with project_on(kind) as project:
        answer = project.python("-m", "shapediag", "doctor", "--format", "json")

    assert f'"confinement": "{name}"' in answer.stdout
    assert ("--unconfined" in answer.stdout) == (name == "none")


@pytest.mark.effects
def test_the_error_of_a_follow_up_is_its_own():
    with project_on("namespaces") as project:
        project.write("main.py", FAILING.replace("x + torch.ones(4)", "x + x[1:]"))

        report = project.answer("trace", "main.py")

    assert report["findings"][0]["title"].startswith("eager mode fails too: "), report["findings"][0]


@pytest.mark.effects
def test_with_no_confinement_trace_skips_its_follow_up_and_says_so():
    with project_on("bare") as project:
        project.write("main.py", FAILING)

        report = project.answer("trace", "main.py")

    assert (report["status"], report["eager"]) == (1, "not_run")
    assert "no follow-up" in report["stderr"] and "--unconfined" in report["stderr"]


@pytest.mark.effects
@pytest.mark.slow
def test_unconfined_runs_have_their_effects_and_the_source_stays():
    with project_on("bare") as project:
        project.write("main.py", RECOMPILING + WRITING)

        run = project.python("-m", "shapediag", "fix", "main.py", "--unconfined")

        assert run.returncode == 0 and "verified, safe: 2 graphs to 1" in run.stdout, run.stdout
        assert (project.path / "ran.txt").exists() and "all its effects are real" in run.stderr
        assert (project.path / "main.py").read_text() == RECOMPILING + WRITING


@pytest.mark.effects
@pytest.mark.slow
def test_a_failure_that_does_not_come_again_gets_no_answer_from_eager_mode():
    with project_on("namespaces") as project:
        project.write("main.py", f"import os\nassert not os.path.exists('ran.txt')\n{WRITING}{FAILING}")

        run = project.python("-m", "shapediag", "trace", "main.py", "--format", "json")

    assert '"eager": "not_run"' in run.stdout and "did not fail in the same way" in run.stderr


@pytest.mark.effects
@pytest.mark.slow
def test_a_refusal_that_the_program_outlives_is_named_and_stops_nothing():
    with project_on("namespaces") as project, mock_server() as (port, calls):
        project.write(
            "main.py", f"import socket\nsocket.socket().connect_ex(('127.0.0.1', {port}))\n{RECOMPILING}"
        )

        found = project.verify("main.py", *DYNAMIC)

    assert (found["verdict"], calls) == ("verified", [])
    assert any(f"refused a connection to 127.0.0.1:{port}" in text for text in found["unchecked"])


@pytest.mark.effects
@pytest.mark.slow
def test_a_cached_model_loads_and_a_download_is_named():
    pytest.importorskip("transformers")
    with project_on("namespaces") as project, mock_server() as (port, calls):
        cached = "../home/.cache/huggingface/hub/models--own--tiny"
        project.write(f"{cached}/refs/main", "a" * 40)
        project.write(f"{cached}/snapshots/{'a' * 40}/config.json", '{"model_type": "bert"}')
        loading = 'import transformers\ntransformers.AutoConfig.from_pretrained("own/tiny")\n'
        project.write("main.py", loading + RECOMPILING)
        project.env = {name: value for name, value in project.env.items() if not name.startswith("HF_")}
        project.env["HF_ENDPOINT"] = f"http://127.0.0.1:{port}"

        found = project.verify("main.py", "own/tiny", "own/other")

    assert (found["before"]["outcome"], found["verdict"], calls) == ("ok", "unknown", [])
    assert "refused a download from Hugging Face (--allow-network" in found["reason"]


@pytest.mark.effects
@pytest.mark.slow
def test_running_out_of_memory_is_neither_a_refusal_nor_a_loss():
    with project_on("namespaces") as project:
        project.write("main.py", HUNGRY)

        found = project.verify("main.py", "x * 2", "x[:5] * 2")

    assert (found["verdict"], found["reason"]) == (
        "unknown",
        "no other size could be tried on double: memory ran out",
    )


@pytest.mark.effects
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's folder")
@pytest.mark.slow
def test_an_output_folder_of_another_user_is_written_in_the_view():
    with project_on("user") as project, project_on("namespaces") as other:
        other.path.chmod(0o777)
        other.write("runs/last.pt", "precious")
        (other.path / "runs").chmod(0o777)
        project.write("main.py", f"{RECOMPILING}torch.save(1, '{other.path}/runs/new.pt')\n")

        found = project.verify("main.py", *DYNAMIC)

        assert (found["verdict"], os.listdir(other.path / "runs")) == ("verified", ["last.pt"]), found
