"""The `pto/tiles` ops."""
