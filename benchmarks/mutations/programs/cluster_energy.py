"""The energy of star clusters in SI units: float64, about 1e36 joules, written as CSV."""

import csv

import torch

torch.manual_seed(3)
G = 6.6743e-11
SOFTENING = 1e13


@torch.compile(backend="aot_eager")
def energies(mass, position, velocity):
    kinetic = 0.5 * (mass * velocity.square().sum(1)).sum()
    offsets = position[:, None] - position[None, :]
    distance = (offsets.square().sum(-1) + SOFTENING**2).sqrt()
    pairs = G * mass[:, None] * mass[None, :] / distance
    return kinetic, -pairs.triu(1).sum()


with open("energy.csv", "w", newline="") as file:
    writer = csv.writer(file)
    writer.writerow(["stars", "kinetic", "potential"])
    for stars in (8, 20, 13, 41, 64):
        mass = (0.5 + torch.rand(stars, dtype=torch.float64)) * 1.989e30
        position = torch.randn(stars, 3, dtype=torch.float64) * 3.086e16
        velocity = torch.randn(stars, 3, dtype=torch.float64) * 400.0
        torch._dynamo.mark_static(mass, 0)
        kinetic, potential = energies(mass, position, velocity)
        writer.writerow([stars, kinetic.item(), potential.item()])
