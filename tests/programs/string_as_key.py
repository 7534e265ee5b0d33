"""specialization: the guards on a cache follow from the sizes that were formatted into its key."""

import torch

tables = {}


@torch.compile(backend="eager", dynamic=True)
def turned(x, rows, columns):
    key = f"{rows}_{columns}"  # cause
    if key not in tables:
        tables[key] = torch.arange(rows * columns).cos()
    return x * tables[key]


for rows, columns in ((2, 3), (2, 3), (4, 5), (4, 5)):
    turned(torch.ones(rows * columns), rows, columns)
