"""The PyTorch front door: the `torch.compile` back end, `tilec.from_torch` and `tilec.load`.

`importer` and `rules` turn ATen ops into array IR. The back end cuts a graph into `regions` between
its library calls, compiles each to one of `kernels`, and prints the `host` code that calls them.
"""
