"""clean: the export was traced for 2 or more, and takes a size of 1."""

import torch

program = torch.export.export(torch.nn.Tanh(), (torch.ones(3),), dynamic_shapes=({0: torch.export.Dim.AUTO},))
program.module()(torch.ones(1))
