"""What counts as agreeing with eager."""

import pytest
import torch

from shapediag_server.worker.experiment.compare import difference, noise
from shapediag_server.worker.experiment.results import Folded, Results

# Just enough elements to be folded.
LARGE = (1025, 4096)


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


def test_a_masked_value_hides_no_error_even_with_a_reference():
    exact = drawn(4, 8).double()
    exact[:, 0] -= 1e9
    eager, references = exact.float(), [returning(exact)]

    assert not difference(returning(eager), returning(eager * (1 + 1e-6)))
    assert "28 of 32 values" in difference(returning(eager), returning(eager + 0.1), references=references)


def test_a_result_may_be_a_few_times_as_far_from_float64_as_eager():
    exact = drawn(1000).double()

    def off_by(error, seed):
        return returning((exact + error * drawn(1000, seed=seed)).float())

    references = [returning(exact)]
    assert difference(off_by(1e-3, 1), off_by(2e-3, 2))
    assert not difference(off_by(1e-3, 1), off_by(2e-3, 2), references=references)
    assert difference(off_by(1e-3, 1), off_by(1e-2, 2), references=references)
    assert difference(off_by(1, 1), off_by(1, 2), references=references)


def test_gradients_show_a_permutation():
    def gradients(function):
        x, results = drawn(2, 8).requires_grad_(), Results()
        results.add_gradients(function(x), {"x": x})
        return results

    assert "the gradient of x" in difference(gradients(torch.clone), gradients(torch.fliplr))


@pytest.mark.parametrize(("dtype", "rounding"), [(torch.float32, 1e-5), (torch.bfloat16, 4e-3)])
def test_a_wrong_row_of_a_large_gradient_is_found_and_rounding_is_not(large, dtype, rounding):
    expected, wrong = with_gradient(large.to(dtype)), large.to(dtype, copy=True)
    wrong[700] = wrong[701]
    rounded = with_gradient((large * (1 + rounding * drawn(*LARGE, seed=1))).to(dtype))

    assert not difference(expected, rounded)
    assert noise(expected, rounded) is not None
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
