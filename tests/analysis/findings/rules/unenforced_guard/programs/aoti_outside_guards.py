"""Expected: a warning that AOTInductor does not check length % 4 != 0."""

import os
import tempfile

import torch
from torch.export import Dim, export


class Step(torch.nn.Module):
    def forward(self, x):
        if x.shape[0] % 4 != 0:
            return x * 2
        return x + 1


program = export(Step(), (torch.ones(6),), dynamic_shapes=({0: Dim.DYNAMIC(max=32)},))
path = torch._inductor.aoti_compile_and_package(
    program, package_path=os.path.join(tempfile.mkdtemp(), "step.pt2")
)
run = torch._inductor.aoti_load_package(path)
for n in (8, 41):
    print(n, "eager", Step()(torch.zeros(n))[:2], "aoti", run(torch.zeros(n))[:2], flush=True)
