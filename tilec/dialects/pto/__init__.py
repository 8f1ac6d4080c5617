"""The `pto` dialect of PTOAS, in its own syntax: tiles, logical vectors and registers."""
