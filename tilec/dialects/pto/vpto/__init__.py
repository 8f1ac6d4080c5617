"""The `pto/vpto` ops."""
