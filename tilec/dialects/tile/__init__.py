"""The `tile` ops."""
