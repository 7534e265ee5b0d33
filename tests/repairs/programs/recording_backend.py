import io

import torch

snapshots = []


def recording_backend(graph, example_inputs):
    stream = io.BytesIO()
    torch.save(example_inputs, stream)
    snapshots.append(stream.getvalue())
    return graph.forward


@torch.compile(backend=recording_backend)
def squash(x, gain):
    return torch.tanh(x) * gain


for n in (3, 6, 9):
    print(squash(torch.randn(n), torch.randn(n)).shape)
