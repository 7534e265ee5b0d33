"""Pools token vectors into one vector for each sentence, and writes them to an npy file."""

import numpy as np
import torch

torch.manual_seed(1)
table = torch.nn.Embedding(100, 12)
PAD = 0


@torch.compile(backend="aot_eager", dynamic=True)
def embed(tokens):
    vectors = table(tokens)
    mask = (tokens != PAD).unsqueeze(-1)
    total = sum(vectors[:, i] * mask[:, i] for i in range(tokens.shape[1]))
    mean = total / mask.sum(1).clamp(min=1)
    return torch.tanh(mean)


def make_batch(rows, length):
    tokens = torch.randint(1, 100, (rows, length))
    tokens[0, length // 2 :] = PAD
    return tokens


with torch.no_grad():
    batches = [embed(make_batch(rows, length)) for rows, length in ((4, 6), (3, 9), (5, 7), (2, 11))]
sentences = torch.cat(batches)
np.save("sentences.npy", sentences.numpy())
print("wrote", len(sentences), "vectors")
