"""Expected: wrong_result at line 8, since length 57 gives 1.0 compiled and 0.95 in eager (pytorch issue 198064)."""
import torch
import torch.nn.functional as F


def envelope(samples):
    """Mean loudness over a window, cut or padded to the nearest ten samples."""
    window = round(samples.shape[-1], -1)
    fitted = F.pad(samples, (0, window - samples.shape[-1]))
    return fitted.abs().sum(-1) / window


fast_envelope = torch.compile(envelope, backend="aot_eager", dynamic=True)
for length in (40, 57, 83):
    print(fast_envelope(torch.ones(2, length)))
