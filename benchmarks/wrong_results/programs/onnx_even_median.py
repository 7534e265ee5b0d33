"""The median of an even count is exported to ONNX, which does not check the guard that the count is even."""

import onnxruntime
import torch

torch.manual_seed(0)
SIZES = (10, 16, 30)


class Median(torch.nn.Module):
    def forward(self, values):
        ordered = values.sort().values
        middle = values.shape[0] // 2
        if values.shape[0] % 2 == 0:  # cause
            return (ordered[middle - 1] + ordered[middle]) / 2
        return ordered[middle]


def make_input(count):
    return torch.randn(count)


model = Median().eval()
shapes = ({0: torch.export.Dim.AUTO},)
program = torch.onnx.export(model, (make_input(SIZES[0]),), dynamic_shapes=shapes, verbose=False)
runtime = onnxruntime.InferenceSession(program.model_proto.SerializeToString())


def fast(values):
    return torch.as_tensor(runtime.run(None, {"values": values.numpy()})[0])


for size in SIZES:
    print(size, fast(make_input(size)).item())
