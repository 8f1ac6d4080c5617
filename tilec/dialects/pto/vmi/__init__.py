"""The `pto/vmi` ops."""
