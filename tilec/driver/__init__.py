"""The Python API: what each command does, without the terminal."""
