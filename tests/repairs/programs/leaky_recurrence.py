import torch
import torch.nn as nn


class LeakyRecurrence(nn.Module):
    def __init__(self, width=6):
        super().__init__()
        self.inject = nn.Linear(4, width)
        self.recur = nn.Linear(width, width, bias=False)

    def step(self, frame, state):
        return 0.7 * state + 0.3 * torch.tanh(self.inject(frame) + self.recur(state))

    def forward(self, frames):
        state = frames.new_zeros(frames.shape[1], self.recur.in_features)
        history = []
        for frame in frames.unbind(0):
            state = self.step(frame, state)
            history.append(state)
        return torch.stack(history)


torch.manual_seed(0)
model = torch.compile(LeakyRecurrence(), backend="eager", dynamic=True)
with torch.no_grad():
    for steps in (5, 7, 8, 11, 13, 14):
        states = model(torch.randn(steps, 3, 4))
        print(states.shape, round(states.sum().item(), 3))
