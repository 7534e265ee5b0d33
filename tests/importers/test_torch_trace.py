"""Logs that the installed torch really wrote."""

import gzip
import json
import re
from pathlib import Path

import pytest

import shapediag
from tests import labels
from tests.harness import assert_refused, run_cli
from tests.runner import run_programs

pytestmark = pytest.mark.processes

# torch's log has no line for a guard of AOTAutograd, so the cause of ray_renderer cannot be known from it.
_NAMES = (
    "citation_gnn", "intent_classifier", "keyword_spotter", "ecg_patcher", "latent_denoiser", "reward_scorer",
    "stream_transcriber", "caption_fuser", "ring_cache_decoder", "protein_encoder", "ray_renderer",
)  # fmt: skip
_LABELS = {label.path.stem: label for label in labels.corpus() if label.path.stem in _NAMES}


@pytest.fixture(scope="module")
def log_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    paths = [label.path for label in _LABELS.values()]
    run_programs(folder, paths, "--plain", env={"TORCH_TRACE": str(folder / "logs")})
    logs = list((folder / "logs").iterdir())
    return lambda name: next(log for log in logs if f"{name}.py" in log.read_text())


def problems(result):
    return [(each.kind, each.cause.line) for each in result.findings if each.severity != "note"]


@pytest.mark.parametrize("name", _NAMES[:8])
def test_the_cause_is_right_where_the_log_holds_it(log_of, workdir, name):
    (kind, line), *_ = problems(shapediag.import_log(log_of(name)))

    assert kind == _LABELS[name].kind
    assert line in _LABELS[name].lines


@pytest.mark.parametrize("name", ["ray_renderer", "ring_cache_decoder"])
def test_the_cause_is_unknown_where_it_does_not(log_of, workdir, name):
    assert problems(shapediag.import_log(log_of(name))) == [(_LABELS[name].kind, 0)]


@pytest.mark.slow
def test_a_caller_that_the_log_omits_is_recovered_or_else_said_to_be_missing(workdir):
    program = Path(__file__).parent / "programs" / "logged_caller.py"
    run_programs(workdir, [program], "--plain", env={"TORCH_TRACE": str(workdir / "logs")})

    run = run_cli("import", "logs")

    assert "the log omits the direct caller in compile 0/1:" in run.stdout
    assert shapediag.import_log(workdir / "logs").compiles[0].caller.function == "step"


def test_it_is_never_called_clean(log_of, workdir):
    run = run_cli("import", log_of("protein_encoder"))

    assert run.returncode == 0
    assert "no shape problems" not in run.stdout
    assert "a TORCH_TRACE log has no ranges" in run.stdout
    assert json.loads(run_cli("show", "--format", "json").stdout)["complete"] is False


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.decode().encode("utf-16"),
        lambda data: (
            b"starting job\n\xff\n" + data.replace(b'{"describe_storage": {', b'{"create_symbol": [')
        ),
        lambda data: gzip.compress(data)[:-20],
    ],
)
def test_logs_as_they_get_saved(log_of, workdir, save):
    (workdir / "saved").write_bytes(save(log_of("ecg_patcher").read_bytes()))

    assert problems(shapediag.import_log(workdir / "saved")) == [("recompile", 9)]


def test_a_log_cut_anywhere_imports(log_of, workdir):
    data = log_of("latent_denoiser").read_bytes()
    counts = []
    for end in range(500, len(data), len(data) // 25):
        (workdir / "cut").write_bytes(data[:end])
        counts.append(len(shapediag.import_log(workdir / "cut").compiles))

    assert counts == sorted(counts)
    assert counts[-1] == 2


def test_ranks_that_differ_are_pointed_out(log_of, workdir):
    text = log_of("ecg_patcher").read_text()
    (workdir / "job").mkdir()
    (workdir / "job" / "dedicated_log_torch_trace_rank_0_a.log").write_text(text)
    first_compile = text[: re.search(r'.*"recompile_reasons"', text).start()]
    (workdir / "job" / "dedicated_log_torch_trace_rank_1_b.log").write_text(first_compile)

    result = shapediag.import_log(workdir / "job")

    assert [each.id for each in result.compiles] == ["rank0/0/0", "rank0/0/1", "rank1/0/0"]
    assert (
        result.report.rank_differences[0].note == "forward was compiled 2 times by rank0 and 1 time by rank1"
    )
    assert result.why("rank1/signal.shape[1]").histories
    assert {name: len(each.compiles) for name, each in result.processes().items()} == {"rank0": 2, "rank1": 1}


def test_guard_text_is_never_run(log_of, workdir):
    text = log_of("ecg_patcher").read_text().replace("% 8) != 0", "% 8) != open('ran', 'w').write('x')")
    (workdir / "log").write_text(text)

    assert len(shapediag.import_log(workdir / "log").compiles) == 2
    assert not (workdir / "ran").exists()


def test_what_is_no_log_is_refused(log_of, workdir):
    (workdir / "notes.txt").write_text("hello\n")

    assert_refused(run_cli("import", "notes.txt"), "not a TORCH_TRACE log")
    assert_refused(run_cli("import", "absent"), "absent")
    assert_refused(run_cli("import", "notes.txt", "-o", "notes.txt"), "notes.txt")
    assert (workdir / "notes.txt").read_text() == "hello\n"
