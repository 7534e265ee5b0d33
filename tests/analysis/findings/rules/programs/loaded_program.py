"""runtime_assert: a program is saved, loaded, and called outside its guard."""

import io, torch
class M(torch.nn.Module):
    def forward(self, x):
        return x.view(-1, 4).sum(0) if x.shape[0] > 8 else x  # cause
program = torch.export.export(M(), (torch.ones(16),), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
buffer = io.BytesIO()
torch.export.save(program, buffer)
buffer.seek(0)
loaded = torch.export.load(buffer).module()
loaded(torch.ones(4))
