"""The `tilec` and `tilec-opt` commands. Only this package prints or exits."""
