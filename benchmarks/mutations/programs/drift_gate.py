"""Logs how far each batch has drifted, and exits with 3 if more than one batch is out of bounds."""

import logging
import sys

import torch

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
log = logging.getLogger("drift")
torch.manual_seed(6)
centre = torch.linspace(-1, 1, 6)
spread = torch.linspace(0.5, 2, 6)
LIMIT = 1.5


@torch.compile(backend="eager", dynamic=True)
def drift(batch):
    scores = torch.stack([(row - centre) / spread for row in batch])
    return scores.square().mean(0).sqrt().max()


def main():
    failures = 0
    for rows, shift in ((10, 0.0), (14, 0.1), (9, 1.5), (20, 0.0), (12, -2.0)):
        value = drift(centre + shift + spread * torch.randn(rows, 6)).item()
        log.info("%d rows: drift %.5f", rows, value)
        if value > LIMIT:
            log.warning("batch of %d is out of bounds", rows)
            failures += 1
    return 3 if failures > 1 else 0


if __name__ == "__main__":
    sys.exit(main())
