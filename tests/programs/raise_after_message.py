"""shape_mismatch: the code's own test rejects the sizes, some lines before it raises."""

import torch


class Pairs(torch.nn.Module):
    def forward(self, x):
        if x.shape[0] % 2:
            advice = "pad the input"
            message = f"an odd length: {advice}"
            raise ValueError(message)  # cause
        return x.view(-1, 2)


torch.export.export(Pairs(), (torch.ones(7),), dynamic_shapes=({0: torch.export.Dim.AUTO},))
