"""The array form of each ATen op. Importing this package fills `importer.RULES`."""

from tilec.frontends.torch.rules import indexing, movement, pointwise, reductions

__all__ = ["indexing", "movement", "pointwise", "reductions"]
