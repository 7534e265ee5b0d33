"""A change is judged by what the export's own runtime gives: ONNX Runtime, AOTInductor or a loaded program."""

import contextlib
import textwrap

import pytest

from shapediag_server.experiments.verdicts import Judge
from tests.harness import run_cli
from tests.repairs.trying import trials_of

pytestmark = pytest.mark.processes

slow = pytest.mark.slow

# No exporter but the legacy one takes the test of data.
NET = """
import io, os, shutil
import torch
from torch.export import Dim

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(4, 3)

    def forward(self, x):
        y = self.linear(x)
        return y if x.sum() > 0 else -y

model, x = Net().eval(), torch.rand(3, 4)
shapes = {"x": {0: Dim("batch", max=64)}}
"""
BRANCH, RIGHT = "y if x.sum() > 0 else -y", "torch.where(x.sum() > 0, y, -y)"
# It agrees on the example, and in eager mode at every size: only the exported model is wrong.
WRONG = "torch.where(x.sum() > 0, y, -y) * (x.shape[0] / 3 if torch.compiler.is_exporting() else 1)"

ROUTES = {
    "onnx_program": """
        program = torch.onnx.export(model, (x,), dynamic_shapes=shapes)
        torch.testing.assert_close(program(x)[0], model(x))
    """,
    "onnx_files": """
        import onnx, onnxruntime
        torch.onnx.export(model, x, "net.onnx", input_names=["in"], dynamic_axes={"in": {0: "batch"}})
        onnx.checker.check_model("net.onnx")
        (y,) = onnxruntime.InferenceSession("net.onnx").run(None, {"in": x.numpy()})
        torch.testing.assert_close(torch.from_numpy(y), model(x))
        torch.nn.init.ones_(model.linear.weight)
        torch.onnx.export(model, (x,), "net.onnx", dynamic_shapes=({0: "batch"},))
    """,
    "onnx_of_exported_program": """
        torch.onnx.export(torch.export.export(model, (x,), dynamic_shapes=shapes), f=io.BytesIO())
    """,
    "saved": """
        program = torch.export.export(model, (x,), dynamic_shapes=shapes).run_decompositions()
        torch.export.save(program, "net.pt2", extra_files={"note": "kept"})
        shutil.move("net.pt2", "moved.pt2")
        extra = {"note": ""}
        print(torch.export.load("moved.pt2", extra_files=extra).module()(x).shape)
        assert extra["note"] == "kept"
    """,
    "aoti": """
        program = torch.export.export(model, (x,), dynamic_shapes=shapes)
        path = torch._inductor.aoti_compile_and_package(program, package_path="net.pt2")
        print(torch._inductor.aoti_load_package(path)(x).numpy().shape)
    """,
}


@contextlib.contextmanager
def judging(folder, text):
    """A function that gives the verdict on replacing one text with another, and the reference's run."""
    script = folder / "program.py"
    script.write_text(text)
    with trials_of(script) as (runner, original):
        judge = Judge(runner, original)

        def verdict(old, new):
            assert old in text
            files = original.files.but({str(script): text.replace(old, new).encode()})
            with contextlib.closing(runner.start(files).wait()) as run:
                return judge.verify(run, original.problems)

        yield verdict, judge.prepare(original.files).run


@pytest.mark.parametrize(
    "route", [pytest.param(each, marks=() if each == "onnx_program" else slow) for each in ROUTES]
)
def test_a_right_patch_is_verified_and_a_wrong_one_differs(tmp_path, route):
    with judging(tmp_path, NET + textwrap.dedent(ROUTES[route])) as (verdict, reference):
        right, wrong = verdict(BRANCH, RIGHT), verdict(BRANCH, WRONG)

        assert not reference.failed, reference.failure
        own_calls = [each for each in reference.observation.calls if not each.is_example]
    assert (right.verdict, right.safety) == ("verified", "safe"), right
    assert any("at other sizes" in each for each in right.checked)
    assert len(own_calls) == (route in ("saved", "aoti"))
    assert wrong.verdict == "differs", wrong


MIXED = """
import io
import torch
from torch.export import Dim

class Net(torch.nn.Module):
    def forward(self, unused, x, times, absent=None, shift=None):
        y = torch.nn.functional.dropout(x, training=self.training) * times + shift
        return {"mean": y.sum(0) / len(y), "rest": (y, None)}

model, x = Net(), torch.rand(3, 4)
example, keywords = (torch.rand(2), x, 5), {"shift": torch.rand(4)}
"""


@slow
@pytest.mark.parametrize(
    "call",
    [
        'io.BytesIO(), input_names=["unused", "x"], dynamic_axes={"x": [0]}, dynamo=False',
        '"net.onnx", input_names=["unused", "x"], dynamic_axes={"x": {0: "batch"}}, dynamo=False',
        "dynamic_shapes=(None, {0: Dim.DYNAMIC}, Dim.DYNAMIC, None)",
    ],
    ids=["legacy_buffer", "legacy_file", "dynamo"],
)
def test_onnx_takes_and_gives_what_eager_does(tmp_path, call):
    # The legacy exporter puts the model in eval mode by itself.
    model = "model" if "dynamo=False" in call else "model.eval()"
    text = f"{MIXED}torch.onnx.export({model}, example, {call}, kwargs=keywords)\n"

    with judging(tmp_path, text) as (verdict, _):
        right, wrong = verdict("len(y)", "y.shape[0]"), verdict("len(y)", "(y.shape[0] * 2 - 3)")

    assert right.verdict == "verified", right
    assert any("at other sizes" in each for each in right.checked)
    assert wrong.verdict == "differs", wrong
    assert "output['mean']" in wrong.reason


@slow
def test_a_model_that_onnx_runtime_cannot_run_is_unknown(tmp_path):
    text = NET + "torch.onnx.export(model.bfloat16(), (x.bfloat16(),), dynamic_shapes=shapes)"

    with judging(tmp_path, text) as (verdict, _):
        found = verdict(BRANCH, RIGHT)

    assert found.verdict == "unknown", found
    assert "ONNX Runtime" in found.reason


@slow
def test_the_reference_takes_set_stance_as_a_decorator(tmp_path):
    text = """
        import torch

        @torch.compiler.set_stance("default")
        def main():
            with torch.compiler.set_stance("default"):
                torch.compile(torch.sin, backend="eager")(torch.rand(3))

        main()
    """
    with judging(tmp_path, textwrap.dedent(text)) as (_, reference):
        assert not reference.failed, reference.failure
        assert reference.observation.graphs == 0


@slow
def test_fix_repairs_an_onnx_export(workdir):
    (workdir / "program.py").write_text(NET + textwrap.dedent(ROUTES["onnx_program"]))

    run = run_cli("fix", "program.py", cwd=workdir)

    assert "verified" in run.stdout, run.stdout + run.stderr


@slow
def test_a_fully_masked_row_of_attention_is_not_held_against_a_patch(tmp_path):
    text = """
        import torch

        class Net(torch.nn.Module):
            def forward(self, x, mask):
                return torch.nn.functional.scaled_dot_product_attention(x, x, x, mask) / len(x)

        example = torch.rand(3, 2, 5, 4), torch.ones(3, 1, 1, 5, dtype=torch.bool)
        torch.onnx.export(Net().eval(), example, dynamic_shapes=({0: "batch"}, {0: "batch"}))
    """
    with judging(tmp_path, textwrap.dedent(text)) as (verdict, _):
        found = verdict("len(x)", "x.shape[0]")

    assert found.verdict == "verified", found
    assert any("fully masked row" in each for each in found.unchecked)
