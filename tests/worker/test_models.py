"""Model targets, run in this process: a worker for each would spend its time importing torch."""

import sys

import pytest
import torch

import shapediag
from shapediag._specs.targets import make_spec
from shapediag_server.worker.models import run_model
from shapediag_server.worker.scripts import Refusal, find_attribute
from tests.harness import write

pytestmark = pytest.mark.processes

MODELS = """\
import torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(8, 2)

    def forward(self, x):
        return self.linear(x)

class Sized(Net):
    def __init__(self, width): ...

net = Net()
number = 3

def make():
    return Net()

def with_inputs():
    return Net(), (torch.ones(4, 8),)

def scale(x, by):
    return x * by.sum()
"""


@pytest.fixture
def run(workdir, monkeypatch):
    write("nets.py", MODELS)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", list(sys.argv))

    def run(target, **options):
        spec = make_spec(target, options if options.get("export") else {"backend": "eager"} | options)
        torch.compiler.reset()
        with shapediag.record() as recording:
            run_model(spec, find_attribute(spec.attribute, []) if spec.HasField("attribute") else None)
        assert recording.complete, recording.report.gaps
        return recording

    yield run
    sys.modules.pop("nets", None)


def symbols(recording):
    return [symbol.name for symbol in recording.compiles[0].symbols]


@pytest.mark.parametrize("target", ["nets.py:Net", "nets.py:net", "nets.py:make", "nets:Net"])
def test_a_class_an_instance_and_a_factory_all_give_a_model(run, target):
    assert symbols(run(target, inputs=["4x8"], dynamic=[0])) == ["x.shape[0]"]


def test_a_factory_may_bring_inputs_and_nothing_is_dynamic_unasked(run):
    assert symbols(run("nets.py:with_inputs")) == []


def test_a_function_takes_named_inputs_and_each_gets_the_dimensions_it_has(run):
    recording = run("nets.py:scale", inputs=["4x8:bf16", "by=5:int64"], dynamic=[0, 1], training=True)

    assert sorted(symbols(recording)) == ["by.shape[0]", "x.shape[0]", "x.shape[1]"]


def test_a_dimension_that_the_model_fixes_is_a_finding_and_no_error(run):
    recording = run("nets.py:Net", inputs=["4x8"], dynamic=[-1])

    assert (recording.outcome, recording.findings[0].kind) == ("ok", "specialization")


def test_training_runs_the_backward_pass(run):
    run("nets:net", inputs=["4x8"], training=True, backend="aot_eager")

    assert sys.modules["nets"].net.linear.weight.grad is not None


@pytest.mark.parametrize(("name", "inputs"), [("Net", ["4x8"]), ("scale", ["4x8", "by=5"])])
def test_export_makes_the_dimensions_dynamic(run, name, inputs):
    recording = run(f"nets.py:{name}", inputs=inputs, dynamic=[0], export=True)

    assert recording.compiles[0].entry == "export"
    assert "x.shape[0]" in symbols(recording)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("nets.py:Net", {}, "needs inputs"),
        ("nets.py:number", {}, "not a model"),
        ("nets.py:Sized", {}, "cannot construct .*width"),
        ("nets.py:Net", {"inputs": ["y=4x8"]}, "do not fit .* it takes x"),
        ("nets.py:Net", {"inputs": ["4x8:flaot32"]}, "unknown dtype flaot32; nearest: float32"),
        ("nets.py:Net", {"inputs": ["99999999999x99999999999"]}, "cannot make a tensor"),
        ("nets.py:Net", {"inputs": ["4x8"], "dynamic": [2]}, "no input has that dimension"),
        ("nets.py:Net", {"backend": "inductr"}, "nearest: inductor"),
        ("nets.py:Net", {"device": "gpu"}, "unknown device gpu"),
        ("timm:regnety_02", {}, "unknown model timm:regnety_02; nearest: .*timm:regnety_002"),
        ("resnet18", {}, "choose one of timm:resnet18, torchvision:resnet18"),
        ("BertForMaskLM", {}, "nearest: hf:BertForMaskedLM"),
    ],
)
def test_what_cannot_run_is_refused_with_the_reason(run, target, options, message):
    with pytest.raises(Refusal, match=message):
        run(target, **options)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_cuda_never_falls_back(run):
    with pytest.raises(Refusal, match=r"needs a GPU.*--simulate"):
        run("nets.py:with_inputs", device="cuda")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("timm:regnety_002", {"inputs": ["4x3x96x128"], "dynamic": [0, 2, 3], "backend": "aot_eager"}),
        ("torchvision:squeezenet1_1", {"dynamic": [0], "training": True}),
        ("lraspp_mobilenet_v3_large", {"dynamic": [0]}),
        ("hf:llama", {"dynamic": [0, 1]}),
        ("hf:llama", {"dynamic": [0, 1], "export": True}),
        ("hf:t5", {"dynamic": [0]}),
        ("hf:DistilBertForMaskedLM", {"inputs": ["3x17", "attention_mask=3x17"], "dynamic": [1]}),
        ("hf:config", {"dynamic": [0]}),
    ],
)
def test_zoo_models_need_no_download_and_every_guard_has_a_line(run, target, options):
    write("config/config.json", '{"model_type": "gpt2", "n_layer": 1, "n_embd": 24, "n_head": 2}')

    recording = run(target, **options)

    assert recording.outcome == "ok"
    assert any(compile.symbols for compile in recording.compiles)
    assert all(guard.location.line for compile in recording.compiles for guard in compile.guards)
