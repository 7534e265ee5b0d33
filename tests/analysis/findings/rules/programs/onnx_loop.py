"""constraint_violation: a loop, under torch.onnx.export."""

import torch


class Scan(torch.nn.Module):
    def forward(self, x):
        total = x.new_zeros(())
        for index in range(x.shape[0]):  # cause
            total = total * 0.5 + x[index]
        return total


torch.onnx.export(Scan().eval(), (torch.ones(5),), dynamo=True, dynamic_shapes=({0: "length"},))
