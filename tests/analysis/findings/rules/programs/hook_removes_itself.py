"""not_shape: strict export cannot trace a hook that removes itself, and a call in eager mode would remove it."""

import torch
from torch.export import Dim, export

model = torch.nn.Sequential(torch.nn.Linear(8, 3))
handle = model[0].register_forward_pre_hook(lambda module, args: handle.remove())
export(model, (torch.ones(4, 8),), dynamic_shapes=({0: Dim("batch")},), strict=True)
