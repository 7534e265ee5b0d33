"""shape_mismatch: one operand of gather was shifted."""

import torch


@torch.compile(backend="eager", dynamic=True, fullgraph=True)
def log_probs(logits, chosen):
    logits = logits[:, :-1]  # cause
    scaled = logits.float() / 0.7
    index = chosen.unsqueeze(-1)
    picked = scaled.gather(-1, index).squeeze(-1)
    return picked - scaled.logsumexp(-1)


log_probs(torch.randn(2, 9, 30), torch.randint(30, (2, 9)))
