"""Expected: an error, since the ONNX file keeps no guards and is wrong when length % 4 == 0."""

import onnxruntime
import torch
from torch.export import Dim


class Step(torch.nn.Module):
    def forward(self, x):
        if x.shape[0] % 4 != 0:
            return x * 2
        return x + 1


onnxruntime.disable_telemetry_events()
program = torch.onnx.export(
    Step().eval(), (torch.ones(6),), dynamo=True, dynamic_shapes=({0: Dim("length", max=512)},)
)
session = onnxruntime.InferenceSession(
    program.model_proto.SerializeToString(), providers=["CPUExecutionProvider"]
)
x = torch.zeros(8)
print("eager", Step()(x), "onnx", session.run(None, {"x": x.numpy()}))
