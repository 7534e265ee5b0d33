"""Summarizes leakage currents of a few picoamperes, and writes the summary as JSON."""

import json

import torch

torch.manual_seed(4)
OFFSET = 2e-13
GAIN = 1.25


@torch.compile(backend="eager", dynamic=True)
def summarize(readings):
    current = (readings - OFFSET) * GAIN
    root = torch.tensor([1.0] * readings.shape[0]).sum().sqrt()
    return {"mean": current.mean(), "error": current.std() / root, "peak": current.abs().max()}


report = {}
for sensor, count in {"gate": 50, "drain": 120, "source": 75, "bulk": 300}.items():
    readings = 3e-12 + 1e-12 * torch.randn(count)
    summary = summarize(readings)
    report[sensor] = {key: value.item() for key, value in summary.items()}
    report[sensor]["count"] = count
with open("leakage.json", "w") as file:
    json.dump({"unit": "A", "sensors": report}, file, indent=1)
