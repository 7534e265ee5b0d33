"""A recurrent decoder that keeps its state and its position between chunks."""

import torch

torch.manual_seed(5)


class Decoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = torch.nn.Linear(8, 8)
        self.register_buffer("state", torch.zeros(8))
        self.register_buffer("peak", torch.zeros(8))
        self.position = 2

    def forward(self, chunk):
        phase = (torch.arange(chunk.shape[0]) + self.position) * 0.1
        hidden = torch.tanh(self.mix(chunk) + self.state + phase.sin()[:, None])
        self.state.copy_(0.75 * self.state + 0.25 * hidden[-1])
        self.peak.copy_(torch.maximum(self.peak, hidden.amax(0)))
        self.position += chunk.shape[0]
        return hidden.argmax(-1)


decoder = Decoder()
step = torch.compile(decoder, backend="eager", dynamic=True)
with torch.no_grad():
    for size in (4, 6, 3, 7, 5, 9):
        print(*step(torch.randn(size, 8)).tolist())
print("position", decoder.position)
torch.save(decoder.state_dict(), "stream.pt")
