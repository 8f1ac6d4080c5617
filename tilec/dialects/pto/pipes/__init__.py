"""The pipes that carry tiles between the cube core and the vector cores of a block.

A pipe is a ring of slots for each of its directions. One side pushes a tile into the next slot, and
the other pops it, uses it and frees it. PTOAS spells the ops in two ways: with an `id` that names
the pipe, and with a `!pto.pipe` handle. Both spellings share their families here.
"""

from tilec.dialects.pto.pipes.buffers import *
from tilec.dialects.pto.pipes.ends import *
from tilec.dialects.pto.pipes.epilogue import *
from tilec.dialects.pto.pipes.links import *
from tilec.dialects.pto.pipes.slots import *
