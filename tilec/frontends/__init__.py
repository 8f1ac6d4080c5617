"""Importers that bring other programs to the array level."""
