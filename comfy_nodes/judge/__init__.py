"""The judge. Only `model` and `passes` import torch."""
