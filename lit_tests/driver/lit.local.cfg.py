"""The tests of the commands themselves start real processes."""

# ruff: noqa: F821 (lit defines `config`)
import lit.formats

config.test_format = lit.formats.ShTest()
