"""Sweeps that compile."""

import json

import pytest

from tests.harness import assert_refused, run_cli, write

pytestmark = pytest.mark.processes

BENCHMARK = """\
import torch

class Model:
    def __init__(self, test, device):
        assert (test, device) == ("eval", "cpu")

    def get_module(self):
        return torch.nn.Linear(8, 2), (torch.ones(4, 8),)
"""


def sweep(*words):
    run = run_cli("sweep", *words, "--backend", "aot_eager", "-j", "2", "--format", "json")
    document = json.loads(run.stdout)
    return run.returncode, document["rows"], document["groups"]


def test_the_second_size_shows_a_wrong_result_and_a_recompile(models):
    status, (wrong, pinned), _ = sweep("models.py:wrong_when_larger", "models.py:pinned")

    assert status == 1
    assert (wrong["status"], wrong["sizes"]) == ("fail_accuracy", ["2x8", "3x8"])
    assert wrong["cause"]["kind"] == "wrong_result" and wrong["cause"]["cause"]["line"]
    assert wrong["error"].startswith("at 3x8, output is ")
    assert (pinned["status"], pinned["graph_breaks"], pinned["recompiles"]) == ("pass", 1, 1)
    assert (pinned["dynamic"], pinned["pinned"]) == ([], ["x.shape[0] = 2"])
    assert pinned["cause"]["kind"] == "specialization"
    assert run_cli("show", pinned["trace"]).returncode == 0


@pytest.mark.slow
def test_failures_are_grouped_by_the_line_that_they_share(models):
    _, rows, groups = sweep("models.py:folds", "models.py:also_folds", "models.py:broken")

    assert [row["status"] for row in rows] == ["fail_to_run", "fail_to_run", "eager_fail_to_run"]
    assert [group["models"] for group in groups] == [
        ["models.py:folds", "models.py:also_folds"],
        ["models.py:broken"],
    ]
    assert groups[0]["cause"]["source"].endswith("# the shared fault")


@pytest.mark.slow
def test_eagers_own_limits_are_not_the_compilers_fault(models):
    _, (fixed, unseeded), _ = sweep("models.py:one_size_only", "models.py:unseeded")

    assert (fixed["status"], fixed["sizes"]) == ("pass", ["2x8"])
    assert fixed["notes"][0].startswith("not checked at 3x8, where eager fails")
    assert unseeded["status"] == "eager_two_runs_differ"


@pytest.mark.slow
def test_training_compares_gradients_and_timing_leaves_the_trace_alone(models):
    _, (sound, wrong), _ = sweep("models.py:sound", "models.py:wrong_gradient", "--training", "--time")

    assert (sound["status"], sound["recompiles"], sound["complete"]) == ("pass", 0, True)
    assert [timing["mode"] for timing in sound["timings"]] == ["eager", "static", "dynamic"]
    assert all(timing["wall_ms"] > 0 and timing["gpu_ms"] is None for timing in sound["timings"])
    assert len(json.loads(run_cli("show", sound["trace"], "--format", "json").stdout)["compiles"]) == 1
    assert wrong["status"] == "fail_accuracy" and "the gradient" in wrong["error"]


@pytest.mark.slow
def test_a_masked_value_hides_no_error_and_a_small_scale_hides_none(models):
    _, rows, _ = sweep("models.py:wrong_beside_a_mask", "models.py:wrong_and_tiny")

    assert [row["status"] for row in rows] == ["fail_accuracy"] * 2
    assert "(14 of 16 values differ)" in rows[0]["error"]


@pytest.mark.slow
def test_a_permuted_gradient_is_found_and_a_backward_pass_that_raises_is_reported(models):
    _, (permuted, raising), _ = sweep(
        "models.py:permuted_gradient", "models.py:backward_raises", "--training"
    )

    assert permuted["status"] == "fail_accuracy" and "the gradient of input x" in permuted["error"]
    assert raising["status"] == "fail_to_run" and raising["sizes"] == ["2x8", "3x8"]


@pytest.mark.slow
def test_other_rounding_passes_with_and_without_dropout(models):
    _, rows, _ = sweep("models.py:rounds_less", "models.py:rounds_less_with_dropout", "--training")

    assert [(row["status"], row["error"]) for row in rows] == [("pass", "")] * 2


@pytest.mark.slow
def test_a_tables_models_come_from_a_checkout_or_are_unavailable(workdir):
    write("checkout/torchbenchmark/models/tiny/__init__.py", BENCHMARK)
    write("results.txt", "torchbench tiny PASS\ntimm_models gluon_xception65 PASS\ntorchbench dlrm PASS\n")

    status, (tiny, gone, absent), _ = sweep("--table", "results.txt", "--torchbench", "checkout")

    assert (status, tiny["status"], tiny["sizes"]) == (0, "pass", ["4x8", "5x8"])
    assert gone["status"] == "unavailable" and "xception65" in gone["error"]
    assert absent["status"] == "unavailable" and "--torchbench" in absent["error"]


@pytest.mark.slow
def test_a_wrong_option_ends_the_sweep(models):
    assert_refused(
        run_cli("sweep", "models.py:sound", "models.py:pinned", "--backend", "inducter"), "inductor"
    )
