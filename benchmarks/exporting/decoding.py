"""Whether greedy decoding through an export of a pretrained model gives eager mode's tokens, at unseen sizes."""

import argparse
import os
import runpy
import tempfile
import time
from pathlib import Path

import torch
from huggingface_hub import snapshot_download

import shapediag
from benchmarks.measuring import table
from shapediag.render.exports import export_text

PROGRAM = """\
import torch, transformers

model = transformers.{kind}.from_pretrained({name!r})


def decode(batch, length, tokens):
    torch.manual_seed(0)
    if model.main_input_name == "input_features":
        inputs = dict(input_features=torch.randn(batch, 80, 3000), language="en")
    else:
        mask = (torch.arange(length) >= torch.arange(batch)[:, None]).long()
        inputs = dict(input_ids=torch.randint(100, 9000, (batch, length)), attention_mask=mask)
    return model.generate(**inputs, min_new_tokens=tokens, max_new_tokens=tokens, do_sample=False)


if __name__ == "__main__":
    decode(2, 7, 4)
"""
MODELS = {
    "distilbert/distilgpt2": "AutoModelForCausalLM",
    "google-t5/t5-small": "AutoModelForSeq2SeqLM",
    "openai/whisper-tiny": "AutoModelForSpeechSeq2Seq",
}
UNSEEN = (3, 19, 12)


def row(name):
    snapshot_download(name, allow_patterns=["*.json", "model.safetensors"], ignore_patterns=["*/*"])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("main.py").write_text(PROGRAM.format(kind=MODELS[name], name=name))
        began, answer = time.monotonic(), shapediag.export("main.py", "out.pt2")
        seconds = time.monotonic() - began
        print(export_text(answer), flush=True)
        program = runpy.run_path("main.py")
        wanted = program["decode"](*UNSEEN)
        runpy.run_path("out_export.py")["load"]("out.pt2", into=program["model"])
        is_same = torch.equal(program["decode"](*UNSEEN), wanted)
    return [name, answer.verdict, sum(each.programs for each in answer.calls), f"{seconds:.0f} s", is_same]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=MODELS)
    rows = list(map(row, parser.parse_args().names))
    table("Greedy decoding", ["Model", "Verdict", "Programs", "Time", "Same tokens"], rows)
