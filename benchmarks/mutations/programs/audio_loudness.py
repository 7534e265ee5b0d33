"""The loudness of many short clips and then one long recording, frame by frame."""

import numpy as np
import torch

torch.manual_seed(8)
FRAME = 32
window = torch.hann_window(FRAME)


@torch.compile(backend="eager", dynamic=True)
def loudness(samples):
    fade = 1 - 0.5 * torch.arange(samples.shape[0]) / samples.shape[0]
    frames = torch.stack((samples * fade).split(FRAME))
    power = (frames * window).square().mean(1)
    return 10 * torch.log10(power + 1e-10)


curves = []
for frame_count in [3, 4, 5, 6, 7] * 9 + [1250]:
    clip = 0.01 * torch.randn(frame_count * FRAME)
    curves.append(loudness(clip).numpy())
np.save("loudness.npy", np.concatenate(curves))
print(f"{len(curves)} clips, loudest frame {max(curve.max() for curve in curves):.3f} dB")
