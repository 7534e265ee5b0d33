"""The state of the random generators of torch, Python and NumPy."""

from __future__ import annotations

import hashlib
import pickle
import random
import sys
from typing import Any, NamedTuple

import torch


class RandomState(NamedTuple):
    cpu: Any
    gpus: list[Any]
    python: Any
    numpy: Any

    @classmethod
    def now(cls) -> RandomState:
        numpy = sys.modules.get("numpy.random")
        gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
        return cls(torch.get_rng_state(), gpus, random.getstate(), numpy and numpy.get_state())

    def restore(self) -> None:
        torch.set_rng_state(self.cpu)
        torch.cuda.set_rng_state_all(self.gpus)
        random.setstate(self.python)
        if self.numpy:
            sys.modules["numpy.random"].set_state(self.numpy)


def seed_all(seed: int) -> None:
    torch.manual_seed(seed)
    random.seed(seed)
    if numpy := sys.modules.get("numpy.random"):
        numpy.seed(seed)


def random_digest() -> str:
    state = RandomState.now()
    tensors = b"".join(bytes(each.tolist()) for each in (state.cpu, *state.gpus))
    return hashlib.sha256(
        tensors + pickle.dumps((state.python, state.numpy and state.numpy[1:3]))
    ).hexdigest()
