"""constraint_violation: make_fx writes the example's size into the graph that is then exported."""

import torch
from torch.fx.experimental.proxy_tensor import make_fx

example = torch.randn(7, 3)
graph = make_fx(lambda x: x + torch.ones(x.shape[0], 1))(example)  # cause
torch.export.export(graph, (example,), dynamic_shapes=({0: torch.export.Dim("rows")},))
