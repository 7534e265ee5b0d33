"""constraint_violation: the model is installed inside torch."""

import torch
from torch._export.db.examples import all_examples

case = all_examples()["dynamic_shape_if_guard"]
torch.export.export(case.model, case.example_args, dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
