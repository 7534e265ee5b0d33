"""Whether `check` raises a false alarm on third-party models, with random weights."""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import shapediag
from benchmarks.measuring import table

IMAGES = """\
import timm, torch
model = timm.create_model({name!r}, num_classes=10).train({training}).to({device!r}, torch.{dtype})
compiled = torch.compile(model, backend={backend!r}, dynamic=True)
side = model.default_cfg["input_size"][-1] if model.default_cfg.get("fixed_input_size") else 64
with torch.set_grad_enabled({training}):
    compiled(torch.randn(4, 3, side, side).to({device!r}, torch.{dtype}))
"""
TEXTS = """\
import torch, transformers
sizes = dict(hidden_size=64, intermediate_size=128, num_attention_heads=4, num_key_value_heads=2, head_dim=16)
config = transformers.AutoConfig.for_model({name!r})
for key, value in (sizes | dict(num_hidden_layers=2, vocab_size=500, pad_token_id=0, use_cache=False)).items():
    if hasattr(config, key):
        setattr(config, key, value[:2] if isinstance(value, list) else value)
if getattr(config, "layer_types", None):
    config.layer_types = config.layer_types[:2]
model = transformers.AutoModel.from_config(config).train({training}).to({device!r}, torch.{dtype})
compiled = torch.compile(model, backend={backend!r}, dynamic=True)
ids = torch.randint(1, 500, (3, 11), device={device!r})
with torch.set_grad_enabled({training}):
    compiled(input_ids=ids, attention_mask=(torch.arange(11, device={device!r}) < 9).long().repeat(3, 1))
"""
# The smallest of as many families as possible. Each is a name, then what departs from aot_eager, float32 and inference.
MODELS = {
    IMAGES: (
        "test_resnet inductor",
        "test_vit inductor bfloat16",
        "test_convnext inductor",
        "test_efficientnet inductor bfloat16",
        "test_byobnet training",
        "test_nfnet",
        "test_mambaout",
        "test_vit2 training",
        "test_efficientnet_gn bfloat16",
        "test_convnext2 training",
        "test_efficientnet_evos",
        "resnet10t",
        "lcnet_035",
        "regnetx_002",
        "vit_tiny_patch16_224",
    ),
    TEXTS: (
        "bert inductor",
        "llama inductor bfloat16",
        "gpt2 inductor",
        "distilbert inductor training",
        "qwen2 inductor",
        "electra inductor",
        "roberta training",
        "mistral training bfloat16",
        "gemma",
        "opt",
        "gpt_neox",
        "albert",
        "phi",
        "bloom",
        "deberta-v2",
    ),
}


def row(template, words, device):
    name, *how = words.split()
    backend, dtype = (
        "inductor" if "inductor" in how else "aot_eager",
        "bfloat16" if "bfloat16" in how else "float32",
    )
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        text = template.format(
            name=name, backend=backend, dtype=dtype, training="training" in how, device=device
        )
        (script := Path(folder, "main.py")).write_text(text)
        found = shapediag.check(script)
    said = [
        found.reason,
        *(f"{each.title}: {each.notes[:2]}" for each in found.findings if each.kind == "wrong_result"),
    ]
    print(
        words,
        found.verdict,
        found.calls_agreed,
        f"{time.monotonic() - began:.0f} s",
        *said,
        *found.failures,
        *found.unchecked,
        sep=" | ",
        flush=True,
    )
    return [name, ", ".join(how), found.verdict, found.calls_agreed]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_args()
    chosen = [
        (template, words)
        for template, some in MODELS.items()
        for words in some
        if not given.names or words.split()[0] in given.names
    ]
    with ThreadPoolExecutor(given.jobs) as pool:
        rows = list(pool.map(lambda each: row(*each, given.device), chosen))
    table("`check` on third-party models", ["Model", "How", "Verdict", "Calls that agree"], rows)
