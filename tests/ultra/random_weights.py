"""Writes tests/fixtures/ultra/random.pth: random weights in ULTRA's layout, 2 layers of 16."""

from collections import OrderedDict
from pathlib import Path

import torch

DIM, LAYERS = 16, 2
tensors: OrderedDict[str, torch.Tensor] = OrderedDict()


def add(name: str, weight: torch.Tensor) -> None:
    tensors[f"{name}.weight"] = weight
    tensors[f"{name}.bias"] = 0.1 * torch.randn(len(weight))


def linear(name: str, outputs: int, inputs: int) -> None:
    add(name, torch.randn(outputs, inputs) / inputs**0.5)


torch.manual_seed(0)
for layer in range(LAYERS):
    for model in ("relation", "entity"):
        linear(f"{model}_model.layers.{layer}.linear", DIM, 2 * DIM)
        add(f"{model}_model.layers.{layer}.layer_norm", 1 + 0.1 * torch.randn(DIM))
    tensors[f"relation_model.layers.{layer}.relation.weight"] = torch.randn(4, DIM)
    for part in (0, 2):
        linear(f"entity_model.layers.{layer}.relation_projection.{part}", DIM, DIM)
linear("entity_model.mlp.0", 2 * DIM, 2 * DIM)
linear("entity_model.mlp.2", 1, 2 * DIM)
torch.save({"model": tensors}, Path(__file__).parents[1] / "fixtures/ultra/random.pth")
