"""Real models, exported with a dynamic batch and dynamic lengths or image sizes. Each warning is tried."""

import pytest
import torch
from torch.export import Dim

import shapediag
from tests.analysis.findings.rules.narrowed.calling import outcome

pytestmark = pytest.mark.slow

_SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
TEXT = {
    "bert": _SMALL,
    "roberta": _SMALL,
    "electra": _SMALL,
    "distilbert": {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 48},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2, "use_cache": False},
    "llama": {**_SMALL, "num_key_value_heads": 2, "use_cache": False},
}
IMAGES = [
    "torchvision:resnet18",
    "torchvision:squeezenet1_1",
    "torchvision:mobilenet_v3_small",
    "timm:regnetx_002",
    "timm:convnext_atto",
]


def text_model(name):
    import transformers

    config = transformers.AutoConfig.for_model(name, vocab_size=99, **TEXT[name])

    def inputs(sizes):
        shape = sizes.get("input_ids.shape[0]", 3), sizes.get("input_ids.shape[1]", 11)
        return {"input_ids": torch.full(shape, 7), "attention_mask": torch.ones(shape, dtype=torch.long)}

    return transformers.AutoModel.from_config(config), inputs, (0, 1)


def image_model(name):
    import timm
    import torchvision

    zoo, _, name = name.partition(":")

    def inputs(sizes):
        return {
            "x": torch.ones([sizes.get(f"x.shape[{each}]", was) for each, was in enumerate((2, 3, 96, 128))])
        }

    return (timm.create_model if zoo == "timm" else torchvision.models.get_model)(name), inputs, (0, 2, 3)


@pytest.mark.parametrize("name", [*TEXT, *IMAGES])
def test_every_warning_is_true(name, tmp_path):
    model, inputs, dimensions = (text_model if name in TEXT else image_model)(name)
    shapes = {each: dict.fromkeys(dimensions, Dim.DYNAMIC) for each in inputs({})}
    with shapediag.record(tmp_path / "trace.sdtrace") as recording:
        program = torch.export.export(model.eval(), (), inputs({}), dynamic_shapes=shapes).module()

    print(recording)
    assert (len(recording.report.exports), list(recording.report.unchecked)) == (1, [])
    for finding in (each for each in recording.findings if each.severity != "note"):
        call = inputs(finding.witness)
        assert (finding.kind, outcome(program, **call), outcome(model, **call)) == (
            "narrowed",
            "refused",
            "runs",
        ), finding


def test_bigbird_accepts_only_the_length_of_its_example(tmp_path):
    from transformers import BigBirdConfig, BigBirdModel

    sparse = {"block_size": 4, "num_random_blocks": 1, "max_position_embeddings": 1024}
    small = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 24}
    model = BigBirdModel(BigBirdConfig(vocab_size=99, use_cache=False, **sparse, **small)).eval()

    def inputs(length):
        return {
            "input_ids": torch.full((3, length), 7),
            "attention_mask": torch.ones(3, length, dtype=torch.long),
        }

    shapes = {name: {0: Dim.DYNAMIC, 1: Dim.DYNAMIC} for name in inputs(44)}
    with shapediag.record(tmp_path / "trace.sdtrace") as recording:
        program = torch.export.export(model, (), inputs(44), dynamic_shapes=shapes).module()

    print(recording)
    first, (exported,) = recording.findings[0], recording.report.exports
    assert (first.kind, first.severity) == ("narrowed", "warning")
    assert "accepts only 44" in first.title
    assert first.cause.file.endswith("modeling_big_bird.py")
    assert exported.inputs[0].sizes[1] == "44"
    call = inputs(first.witness["input_ids.shape[1]"])
    assert (outcome(program, **call), outcome(model, **call)) == ("refused", "runs")
