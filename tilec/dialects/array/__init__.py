"""The `array` ops."""
