"""Its backend frees the last step's gradients, as CUDA graphs do."""
import torch
model = torch.nn.Linear(4, 2)
def like_cuda_graphs(graph, inputs):
    def run(*args):
        for each in model.parameters():
            if each.grad is not None:
                torch._C._set_storage_data_ptr_access_error_msg(
                    each.grad.untyped_storage()._cdata,
                    "accessing gradient tensor output of CUDAGraphs that has been overwritten")
        return graph(*args)
    return run
compiled = torch.compile(model, backend=like_cuda_graphs)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for batch in (3, 5, 6):
    loss = compiled(torch.randn(batch, 4)).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("trained")
