"""The legacy ONNX tracer unrolls a loop over chunks, so a longer input loses its end."""

import io

import onnxruntime
import torch

torch.manual_seed(0)
SIZES = (80, 70, 96)


class ChunkedMemory(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = torch.nn.Linear(4, 4)

    def forward(self, x):
        state = torch.zeros(4)
        for start in range(0, x.shape[0], 32):  # cause
            state = torch.tanh(state + self.mix(x[start : start + 32].mean(0)))
        return state


def make_input(length):
    return torch.randn(length, 4)


model = ChunkedMemory().eval()
file = io.BytesIO()
axes = {"x": {0: "length"}}
torch.onnx.export(model, (make_input(SIZES[0]),), file, input_names=["x"], dynamic_axes=axes, dynamo=False)
runtime = onnxruntime.InferenceSession(file.getvalue())


def fast(x):
    return torch.as_tensor(runtime.run(None, {"x": x.numpy()})[0])


for size in SIZES:
    print(size, fast(make_input(size)).tolist())
