"""What counts as the same result: between two versions in eager mode, and between compiled and eager."""

import pytest
import torch

from shapediag_server.worker.experiment import compare, rounding
from shapediag_server.worker.experiment.results import Folded, Results
from tests.harness import ROOT

# Just enough elements to be folded.
LARGE = (1025, 4096)


def difference(expected, actual, tolerance=compare.COMPILED):
    return compare.difference(expected, actual, tolerance)


def running(function, *inputs):
    """As an experiment makes a call: with any rounding, and with what it gives."""

    def run(how=None):
        how = how or rounding.Rounding()
        given = [how.convert(each) for each in inputs]
        torch.manual_seed(0)
        with how.entered():
            output = function(*given)
        results = returning(output)
        results.note_precision(given)
        return results

    return run


def change(old, new, *inputs):
    versions = [running(each, *inputs) for each in (old, new)]
    expected, actual = (each() for each in versions)
    rounding.add_noise(expected, versions[0])
    for results, run in zip((expected, actual), versions, strict=True):
        rounding.add_float64(results, run)
    return difference(expected, actual, compare.SAME_PROGRAM)


def drawn(*sizes, seed=0):
    return torch.randn(sizes, generator=torch.Generator().manual_seed(seed))


def returning(output):
    results = Results()
    results.add_output(output)
    return results


def with_gradient(gradient):
    results = Results()
    results.keep_gradients({"weight": gradient}, [gradient])
    return results


@pytest.fixture(scope="module")
def large():
    return drawn(*LARGE)


DTYPES = [torch.float64, torch.float32, torch.float16, torch.bfloat16]


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_reordered_sum_is_the_same_program_and_a_scaled_one_is_not(dtype):
    x = drawn(64, 32).to(dtype)

    assert not change(lambda x: sum(x.unbind()), lambda x: x.sum(0), x)
    assert change(lambda x: sum(x.unbind()), lambda x: x.sum(0) * 1.005, x)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_there_is_no_absolute_floor_or_ceiling(scale):
    x = drawn(50) * scale

    assert not change(lambda x: x / 3, lambda x: x * (1 / 3), x)
    assert change(lambda x: x / 3, lambda x: x / 3.001, x)


def test_a_small_column_is_not_judged_by_its_large_neighbours():
    scales = torch.tensor([1, 1, 1e-11])

    assert "in float64" in change(
        lambda x: x * scales, lambda x: x * scales * torch.tensor([1, 1, -1]), drawn(9, 3)
    )


@pytest.mark.parametrize(
    ("dtype", "narrower"), [(torch.float64, torch.float32), (torch.float32, torch.float16)]
)
def test_passing_through_a_narrower_type_is_another_program(dtype, narrower):
    assert change(torch.tanh, lambda x: x.tanh().to(narrower).to(x.dtype), drawn(50).to(dtype))


def test_the_keys_of_a_result_count():
    assert "output['b']" in change(lambda x: {"a": x}, lambda x: {"b": x}, drawn(3))


def test_a_masked_value_hides_no_error():
    def scores(x):
        return x.masked_fill(torch.arange(8) == 0, -1e9) * 1.1

    run, x = running(scores, drawn(4, 8)), drawn(4, 8)

    assert not rounding.compiled_difference(run(), returning(scores(x) * (1 + 1e-6)), run)
    assert "28 of 32 values" in rounding.compiled_difference(run(), returning(scores(x) + 0.1), run)


def test_fused_code_under_autocast_agrees_with_eager_mode():
    table, weight = drawn(50, 16), drawn(32, 16, seed=1)

    def logits(ids, is_fused=False):
        with torch.autocast("cpu", torch.bfloat16):
            hidden = torch.nn.functional.linear(table[ids], weight)
            # Inductor keeps what it fuses in float32.
            gate, up = (hidden.float() if is_fused else hidden).chunk(2, -1)
            return (torch.nn.functional.silu(gate) * up).float()

    run, fused = running(logits, torch.arange(7)), logits(torch.arange(7), is_fused=True)

    assert not torch.equal(run().outputs["output"], fused)
    assert not rounding.compiled_difference(run(), returning(fused), run)
    assert rounding.compiled_difference(run(), returning(fused * 1.1), run)


def test_float64_draws_the_random_numbers_of_float32():
    run = running(lambda x: torch.nn.functional.dropout(x + torch.randn_like(x), 0.5), drawn(100))

    rounding.add_float64(results := run(), run)

    assert torch.allclose(results.exact["output"].float(), results.outputs["output"], atol=1e-6)


def test_gradients_show_a_permutation():
    def gradients(function):
        x, results = drawn(2, 8).requires_grad_(), Results()
        results.add_gradients(function(x), {"x": x})
        return results

    assert "the gradient of x" in difference(gradients(torch.clone), gradients(torch.fliplr))


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 4e-3)])
def test_a_wrong_row_of_a_large_gradient_is_found_and_rounding_is_not(large, dtype, error):
    expected, wrong = with_gradient(large.to(dtype)), large.to(dtype, copy=True)
    wrong[700] = wrong[701]
    rounded = with_gradient((large * (1 + error * drawn(*LARGE, seed=1))).to(dtype))

    # As in an experiment, which measures eager mode's error before it calls anything a difference.
    expected.exact = with_gradient(large.double()).named

    assert not difference(expected, rounded)
    assert not compare.beyond_rounding(expected, compare.noise(expected, rounded))
    assert "the gradient of weight has a signed sum" in difference(expected, with_gradient(wrong))


def test_a_large_gradient_keeps_its_sizes_dtype_and_infinities(large):
    expected, masked = with_gradient(large), large.clone()
    masked[:2] = -torch.inf
    wrong = masked.clone()
    wrong[5, 5] += 1

    assert "has sizes [4096, 1025]" in difference(expected, with_gradient(large.view(4096, 1025)))
    assert "is torch.float16" in difference(expected, with_gradient(large.half()))
    assert "8192 NaN or infinite values" in difference(expected, with_gradient(masked))
    assert "(1 of 4093 such sums differ)" in difference(with_gradient(masked), with_gradient(wrong))


def test_the_sums_depend_on_the_values_alone(large):
    threads, state, found = torch.get_num_threads(), torch.get_rng_state(), []
    try:
        for count, tensor in ((1, large), (3, large.T.contiguous().T)):
            torch.set_num_threads(count)
            found.append(Folded.of(tensor).sums)
    finally:
        torch.set_num_threads(threads)

    assert torch.equal(*found)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.bool, torch.complex64])
def test_large_mutated_tensors_are_saved_small_and_outputs_whole(large, tmp_path, dtype):
    cache, results = (large > 0).to(dtype), Results()
    results.add_mutated({"cache": cache})
    wrong = cache.clone()
    wrong[3, 3] = not wrong[3, 3]

    assert results.save(tmp_path / "added.pt") < 100_000
    loaded = Results.load(tmp_path / "added.pt")
    assert not difference(loaded, Results(mutated={"cache": cache}))
    assert "cache after the call" in difference(loaded, Results(mutated={"cache": wrong}))
    assert torch.equal(returning(cache).outputs["output"], cache)


def test_the_manual_gives_these_tolerances():
    page = " ".join((ROOT / "docs/verdicts.md").read_text().split())

    for each in (compare.SAME_PROGRAM, compare.COMPILED):
        assert f"| {each.float64} | {each.float32} | {each.epsilons} epsilons |" in page
    assert f"{compare.ERROR} times eager mode's largest" in page and f"{compare.NOISE} times what" in page
