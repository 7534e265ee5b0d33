"""A program for --simulate. It prints the operator that attention is traced to, for each kind of input."""

import torch
import torch.nn.functional as F
from torch._dynamo.backends.common import aot_autograd


def show(case, *, dtype=torch.bfloat16, heads=4, mask=None, **options):
    def look(graph, inputs):
        fused = [str(node.target) for node in graph.graph.nodes if "_scaled_dot_product" in str(node.target)]
        print(f"{case}: {fused[0].split('_')[4] if fused else 'math'}")
        return graph

    query, key = (torch.randn(2, each, 16, 64, dtype=dtype, device="cuda") for each in (4, heads))
    torch.compiler.reset()
    attend = torch.compile(
        lambda q, k, m: F.scaled_dot_product_attention(q, k, k, m, **options),
        backend=aot_autograd(fw_compiler=look),
    )
    assert attend(query, key, mask).shape == query.shape


bias = torch.zeros(2, 4, 16, 16, dtype=torch.bfloat16, device="cuda")
show("plain")
show("dropout", dropout_p=0.1)
show("dropout and a mask", dropout_p=0.1, mask=bias)
show("a 3-D mask", mask=bias[0])
show("a transposed mask", mask=bias.mT)
show("grouped float32", dtype=torch.float32, heads=2, enable_gqa=True)
show("one key head", heads=1)
torch.use_deterministic_algorithms(True)
show("deterministic")
