"""Ranks documents by cosine similarity and prints the best three for each query."""

import torch

torch.manual_seed(0)
projection = torch.nn.Linear(24, 16, bias=False)
TEMPERATURE = 0.5


@torch.compile(backend="eager", dynamic=False)
def relevance(query, documents):
    q = projection(query)
    d = projection(documents)
    cosine = (d @ q) / (d.norm(dim=1) * q.norm() + 1e-8)
    return torch.softmax(cosine / TEMPERATURE, dim=0)


with torch.no_grad():
    for number, count in enumerate((12, 30, 7, 55, 19)):
        query = torch.randn(24)
        documents = torch.randn(count, 24)
        best = relevance(query, documents).topk(3)
        for score, index in zip(best.values.tolist(), best.indices.tolist(), strict=True):
            print(f"query {number}: document {index} scores {score:.6f}")
