"""--simulate, through the command line and the library."""

import json

import pytest

import shapediag
from tests.harness import ROOT, assert_refused, run_cli, write
from tests.worker.simulation.comparison import PROGRAMS


def simulate(target, folder, **options):
    return shapediag.trace(str(target), simulate="h100", output=folder / "simulated.sdtrace", **options)


def line_of(program, code):
    return next(number for number, line in enumerate(program.read_text().splitlines(), 1) if code in line)


def kernels_of(result):
    return [kernel for compiled in result.report.compiles for kernel in compiled.kernels]


def arguments_of(kernel):
    return {argument.name: argument.value for argument in kernel.arguments}


def test_the_mix_order_reduction_recompiles_at_5120_rows(workdir):
    program = PROGRAMS / "layer_norm_rows.py"
    run = run_cli("trace", program, "--simulate", "h100", "--format", "json")
    report = json.loads(run.stdout)

    assert (run.returncode, report["origin"], report["complete"]) == (0, "simulated", True)
    assert {"cuda", "triton"} <= set(report["versions"])
    first, second = report["compiles"]
    assert any(kernel["backward"] for kernel in first["kernels"])
    assert "32-bit indexing" in [guard["heuristic"] for guard in second["guards"]]
    (finding,) = report["findings"]
    assert (finding["kind"], finding["severity"]) == ("recompile", "warning")
    assert finding["cause"]["line"] == line_of(program, "norm(x)")
    for words in ("input.shape[0] < 5120", "rows < 5120", "mix-order reduction"):
        assert words in finding["title"]
    told = run_cli("why", "input.shape[0]").stdout
    assert "xnumel = input.shape[0]" in told
    assert "simulated for NVIDIA H100" in told


@pytest.fixture(scope="module")
def several(tmp_path_factory):
    """Programs share a worker, since loading Inductor takes longer than they do."""
    folder = tmp_path_factory.mktemp("several")
    names = (
        "triton_constexpr",
        "triton_argument",
        "softmax_rows",
        "split_sum",
        "long_sort",
        "attention_training",
    )
    calls = (f"runpy.run_path({str(PROGRAMS / name)!r} + '.py')\n" for name in names)
    result = simulate(write(folder / "several.py", "import runpy\n" + "".join(calls)), folder)
    assert (result.outcome, list(result.report.gaps)) == ("ok", [])
    return result


def compiles_in(result, name):
    return [each for each in result.report.compiles if each.definition.file.endswith(f"{name}.py")]


def findings_in(result, name):
    return [each for each in result.findings if each.cause.file.endswith(f"{name}.py")]


def test_a_constexpr_size_is_a_specialization_that_names_its_argument(several):
    (finding,) = findings_in(several, "triton_constexpr")

    assert (finding.kind, finding.mechanism) == ("specialization", "triton_constexpr")
    assert "`count` of double_kernel" in finding.cause_note
    assert any("double_kernel is not launched" in each for each in several.report.assumptions)


def test_a_size_reaches_a_users_kernel_and_its_grid(several):
    (compiled,) = compiles_in(several, "triton_argument")
    (kernel,) = compiled.kernels

    assert (kernel.name, kernel.user_defined) == ("double_kernel", True)
    assert arguments_of(kernel) == {"count": "x.shape[0]", "grid": "(x.shape[0] + 127) // 128"}


def test_a_kernel_has_its_sizes_and_every_line_fused_into_it(several):
    program = PROGRAMS / "softmax_rows.py"
    (kernel,) = compiles_in(several, "softmax_rows")[0].kernels
    lines = [line_of(program, "x.sin()"), line_of(program, ".softmax(")]

    assert arguments_of(kernel) == {"ks0": "x.shape[1]", "xnumel": "x.shape[0]", "r0_numel": "x.shape[1]"}
    assert [place.line for place in kernel.lines] == lines
    for line in lines:
        (history,) = several.why(f"softmax_rows.py:{line}").histories
        assert any(kernel.name in step.note for step in history.steps)


def test_a_split_reduction_is_told_from_plain_32_bit_indexing(several):
    (compiled,) = compiles_in(several, "split_sum")
    split = [guard for guard in compiled.guards if "split reduction" in guard.heuristic]

    assert [("//" in guard.text) for guard in split] == [True]
    assert "32-bit indexing" in [guard.heuristic for guard in compiled.guards]


def test_a_sort_recompiles_where_its_indices_outgrow_int16(several):
    (finding,) = findings_in(several, "long_sort")

    assert "x.shape[0] < 32767 (the length of a sort)" in finding.title


def test_attention_trains_with_one_graph_and_names_its_backend(several):
    (compiled,) = compiles_in(several, "attention_training")

    assert {kernel.backward for kernel in compiled.kernels} == {False, True}
    assert any("bfloat16 attention takes the cuDNN backend" in each for each in several.report.assumptions)


@pytest.mark.slow
def test_only_the_simulations_own_failures_are_excused(workdir):
    program = write(
        "faults.py",
        """\
        import torch
        from torch._inductor.codegen.wrapper import PythonWrapperCodegen
        from unittest import mock

        with mock.patch.object(PythonWrapperCodegen, "codegen_inputs"):
            torch.compile(lambda x: x + 1, dynamic=True)(torch.ones(5))

        with torch._inductor.config.patch(post_grad_custom_post_pass=lambda graph: torch.cuda.Stream()):
            assert torch.compile(lambda x: x * 2)(torch.ones(5)).sum() == 10

        torch.cuda.Stream()
        """,
    )
    result = simulate(program, workdir)

    (finding,) = result.findings
    assert (finding.kind, finding.severity) == ("unknown_symbol", "error")
    assert "x.shape[0]" in finding.title
    codegen, ending = result.report.gaps
    assert "simulated code generation failed for the forward graph of 1/0" in codegen
    assert "faults.py:11 needs a real GPU" in ending


def test_a_program_that_needs_hardware_before_any_compile_is_refused(workdir):
    write("streams.py", "import torch\ntorch.cuda.Stream()\n")
    run = run_cli("trace", "streams.py", "--simulate", "a100")

    assert run.returncode == 2
    assert "streams.py:2 needs a real GPU" in run.stderr.splitlines()[-1]


def test_bad_requests_are_refused(workdir):
    assert_refused(run_cli("trace", "timm:resnet18", "--simulate", "tpu"), "tpu", "h100 or a100")
    assert_refused(run_cli("trace", "timm:resnet18", "--simulate", "h100", "--device", "cpu"), "--device cpu")


@pytest.mark.slow
def test_the_advice_for_the_mix_order_reduction_removes_the_recompile(workdir):
    setting = "import torch._inductor.config\ntorch._inductor.config.triton.mix_order_reduction = False\n"
    program = write("fixed.py", setting + (PROGRAMS / "layer_norm_rows.py").read_text())

    assert len(simulate(program, workdir).report.compiles) == 1


@pytest.mark.slow
def test_the_program_computes_what_eager_does(workdir):
    result = simulate(PROGRAMS.with_name("against_eager.py"), workdir)

    assert (result.outcome, list(result.report.gaps)) == ("ok", [])


@pytest.mark.slow
def test_a_backward_compiled_later_on_another_thread_keeps_its_compile(workdir):
    """On a GPU, autograd runs each backward on a thread of its own."""
    program = write(
        "lazy.py",
        """\
        import threading, torch

        loss = torch.compile(lambda x: x.sin().sum())(torch.ones(9, requires_grad=True))
        thread = threading.Thread(target=loss.backward)
        thread.start()
        thread.join()
        """,
    )
    result = simulate(program, workdir)

    (compiled,) = result.report.compiles
    assert result.complete
    assert [(each.backward, each.lines[0].line) for each in compiled.kernels] == [(False, 3), (True, 3)]


@pytest.mark.slow
def test_a_shape_error_stays_the_programs(workdir):
    source = "import torch\ntorch.compile(lambda x: x @ x, dynamic=True)(torch.ones(3, 4).cuda())\n"
    result = simulate(write("mismatch.py", source), workdir)

    assert (result.findings[0].kind, result.complete) == ("shape_mismatch", True)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "dynamic"), [("timm:regnety_002", [0]), ("hf:llama", [0, 1])])
def test_zoo_models_simulate_completely(workdir, model, dynamic):
    result = simulate(model, workdir, dynamic=dynamic)

    assert (result.outcome, list(result.report.gaps)) == ("ok", [])
    assert any(kernel.arguments for kernel in kernels_of(result))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "kind", "code"),
    [("two_stage_head", "unknown_symbol", ".flatten()"), ("channel_whitener", "shape_mismatch", "return ")],
)
def test_what_generated_code_would_raise_is_found_without_running_it(workdir, case, kind, code):
    (finding,) = [
        each
        for each in simulate(ROOT / "tests/corpus/cases" / f"{case}.py", workdir).findings
        if each.severity == "error"
    ]

    assert finding.kind == kind
    assert code in finding.cause.source


@pytest.mark.slow
def test_aotinductor_is_said_to_need_a_gpu(workdir):
    source = """\
        import torch
        program = torch.export.export(torch.nn.ReLU(), (torch.ones(3).cuda(),))
        torch._inductor.aoti_compile_and_package(program)
        """
    with pytest.raises(shapediag.Error, match=r"ahead.py:3 needs a real GPU.*AOTInductor"):
        simulate(write("ahead.py", source), workdir)


@pytest.mark.slow
def test_torch_chooses_the_attention_backend(workdir):
    run = run_cli("trace", PROGRAMS.with_name("attention_choices.py"), "--simulate", "h100")

    assert dict(line.split(": ") for line in run.stdout.splitlines()[:8]) == {
        "plain": "cudnn",
        "dropout": "flash",
        "dropout and a mask": "efficient",
        "a 3-D mask": "efficient",
        "a transposed mask": "math",
        "grouped float32": "efficient",
        "one key head": "cudnn",
        "deterministic": "flash",
    }


@pytest.mark.slow
def test_the_device_answers_and_an_unchecked_operator_is_named(workdir):
    source = """\
        import torch

        assert torch.cuda.mem_get_info() == (80 << 30, 80 << 30) and torch.cuda.get_device_properties(0).uuid

        @torch.library.custom_op("mine::positive", mutates_args=())
        def positive(x: torch.Tensor) -> torch.Tensor:
            return x[x > 0]

        positive.register_fake(lambda x: x.new_empty(torch.library.get_ctx().new_dynamic_size()))
        torch.compile(lambda x: positive(x) + 1, fullgraph=True)(torch.ones(4))

        query = torch.ones(3, 2, 16, 64, dtype=torch.bfloat16)
        torch._dynamo.mark_dynamic(query, 0)
        torch.compile(lambda q: torch.nn.functional.scaled_dot_product_attention(q, q, q))(query)
        """
    result = simulate(write("main.py", source), workdir)

    assert (result.outcome, result.complete) == ("ok", True)
    assert any("mine.positive.default are not checked" in each for each in result.report.assumptions)
    guards = {guard.text: guard.heuristic for guard in result.compiles[-1].guards}
    assert guards["2 <= q.shape[0] and q.shape[0] <= 65535"] == "the choice of attention backend"
