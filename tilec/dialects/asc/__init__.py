"""The `asc` ops."""
