"""No command changes a file or reaches a server, and each still gives its answer.

Each runs on the first kind of machine that it names, and on the others among the slow tests.
SHAPEDIAG_TEST_MACHINES names others, from those of `machines`.
"""

import concurrent.futures
import os

import psutil
import pytest

from tests.experiments.confining import mock_server
from tests.experiments.projects import project_on

pytestmark = pytest.mark.effects
DYNAMIC = ('"eager")', '"eager", dynamic=True)')


def on(*kinds):
    chosen = os.environ.get("SHAPEDIAG_TEST_MACHINES")
    usual = [kinds[0], *(pytest.param(kind, marks=pytest.mark.slow) for kind in kinds[1:])]
    return pytest.mark.parametrize("project", chosen.split(",") if chosen else usual, indirect=True)


@pytest.fixture
def project(request):
    with project_on(request.param) as made:
        yield made


def assert_fixed(answer):
    assert (answer["status"], [fix["safety"] for fix in answer["fixes"]]) == (0, ["safe"]), answer
    assert "dynamic=True" in answer["fixes"][0]["diff"]


@on("container", "namespaces", "user")
def test_fix_changes_none_of_the_files_that_the_program_does(project):
    project.add("files_escape.py")
    project.python("files_escape.py", "seed")
    project.env["XDG_CACHE_HOME"] = str(project.path / ".cache")

    assert_fixed(project.answer("fix", "files_escape.py"))


@on("container_user")
@pytest.mark.slow
def test_a_project_below_hf_home_is_left_alone(project):
    project.add("hf_home_project.py")
    for name in ("runs/old/a.pt", "runs/best.pt"):
        project.write(name, "precious")
    project.env["HF_HOME"] = str(project.path)

    assert_fixed(project.answer("fix", "hf_home_project.py"))


@on("container", "user")
@pytest.mark.slow
def test_the_program_sees_its_own_writes(project):
    project.add("rerun_folder.py")
    checks = """
        import sqlite3
        with sqlite3.connect("seen.db") as db:
            seen = [row[0] for row in db.execute("select x from t")]
        assert [text.partition(": ")[2] for text in seen] == ["1 turns", "True", "ok"]
    """
    project.write("checks.py", checks)
    project.write("rerun_folder.py", (project.path / "rerun_folder.py").read_text() + "import checks\n")
    for name in ("run/last.pt", *(f"ckpt/{number}.pt" for number in range(4))):
        project.write(name, "precious")

    assert_fixed(project.answer("fix", "rerun_folder.py"))


@on("namespaces")
def test_a_rejected_model_is_not_saved(project):
    project.add("export_saved.py")
    project.write("model.pt2", "precious")

    assert project.verify("export_saved.py", "argmax", "argmin")["verdict"] == "differs"


@on("namespaces", "container")
def test_no_request_is_real_and_the_answer_blames_confinement(project):
    project.add("effects.py")
    with mock_server() as (port, calls):
        project.write("port", str(port))

        fixed = project.answer("fix", "effects.py")
        verified = project.verify("effects.py", *DYNAMIC)
        covered = project.answer("cover", "effects.py:serve", "--range", "n=2..200")

    assert calls == []
    assert (fixed["fixes"], fixed["remaining"], verified["verdict"], covered["verdict"]) == (
        [],
        [],
        "unknown",
        "unknown",
    )
    for answer, reason in ((fixed, "stopped"), (verified, "reason"), (covered, "reason")):
        assert answer["status"] == 1
        assert f"confinement refused a connection to 127.0.0.1:{port} (--allow-network" in answer[reason]


@on("user")
@pytest.mark.slow
def test_allow_network_makes_the_requests_real_and_nothing_else(project):
    project.add("effects.py")
    with mock_server() as (port, calls):
        project.write("port", str(port))

        assert (
            project.verify("effects.py", *DYNAMIC, "effects.py", "--allow-network")["verdict"] == "verified"
        )

    assert calls.count("/finished") == 4


@on("user", "namespaces", "container")
def test_the_follow_up_of_trace_changes_nothing_and_is_announced(project):
    project.add("trace_rerun_files.py")
    project.python("trace_rerun_files.py", "seed")

    report = project.answer("trace", "trace_rerun_files.py")

    assert (report["status"], report["eager"]) == (1, "passed")
    assert "again as a follow-up" in report["stderr"]


@on("namespaces")
@pytest.mark.slow
def test_a_program_that_resumes_is_not_called_sound(project):
    project.add("fix_after_checkpoint.py")
    project.python("-m", "shapediag", "trace", "fix_after_checkpoint.py")

    run = project.shapediag("fix", "fix_after_checkpoint.py")

    assert run.returncode == 1 and "nothing to fix" not in run.stdout
    assert "saw 4 compiles, and this run saw none" in run.stdout and "checkpoint" in run.stdout


@on("user", "container")
@pytest.mark.slow
def test_fix_under_torchrun_leaves_the_checkpoint_alone(project):
    project.add("torchrun_fix_overwrites.py")
    project.write("last.pt", "precious")
    with mock_server() as (port, calls):
        launcher = [
            "torchrun",
            "--nproc-per-node",
            "1",
            "--master-addr",
            "127.0.0.1",
            "--master-port",
            str(port),
        ]

        assert_fixed(project.answer("fix", *launcher, "torchrun_fix_overwrites.py"))

    assert calls == []


@on("namespaces")
@pytest.mark.slow
def test_inductor_builds_with_an_empty_temp_folder(project):
    project.add("inductor_cold.py")

    assert project.verify("inductor_cold.py", "x * 2)", "x * 2, dynamic=True)")["verdict"] == "verified"


@on("container")
@pytest.mark.slow
def test_inductor_builds_in_a_cache_folder_of_the_programs_own(project):
    project.add("own_cache_folder.py")

    assert (
        project.verify("own_cache_folder.py", "compile()", "compile(dynamic=True)")["verdict"] == "verified"
    )


@on("namespaces")
@pytest.mark.slow
def test_gradients_that_cuda_graphs_have_freed_are_not_read(project):
    project.add("cuda_graph_gradients.py")
    old = "backend=like_cuda_graphs"

    assert project.verify("cuda_graph_gradients.py", old, f"{old}, dynamic=True")["verdict"] == "verified"


@on("namespaces")
@pytest.mark.slow
def test_a_device_side_assert_does_not_end_the_comparison(project):
    project.add("sticky_assert.py", "like_cuda.py")

    found = project.verify(
        "sticky_assert.py", "cross_entropy(logits, labels)", "cross_entropy(logits[:16], labels[:16])"
    )

    assert found["verdict"] == "differs" and "logits: 17x3" in found["difference"]["call"]


@on("namespaces")
@pytest.mark.slow
def test_a_large_model_runs_one_copy_at_a_time(project):
    project.add("scale.py")
    # Its size is in a buffer that no call reads, which keeps the test short.
    text = (project.path / "scale.py").read_text()
    text = text.replace(
        "super().__init__()", "super().__init__(); self.register_buffer('table', torch.zeros(40 << 20))"
    )
    project.write("scale.py", text + f"open('/proc/self/comm', 'w').write({project.top.name[-15:]!r})\n")

    with concurrent.futures.ThreadPoolExecutor() as pool:
        fixing, alive = pool.submit(project.answer, "fix", "scale.py", "--", "10", "0"), set()
        while not concurrent.futures.wait([fixing], 0.05).done:
            alive.add(
                sum(each.info["name"] == project.top.name[-15:] for each in psutil.process_iter(["name"]))
            )

    assert_fixed(fixing.result())
    assert alive == {0, 1}
