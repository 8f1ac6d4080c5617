"""The AscendC level: one op for each call of the library, on the buffers of the tile level."""

from tilec.dialects.asc import needs as needs
from tilec.dialects.asc.call import *
from tilec.dialects.asc.cube import *
from tilec.dialects.asc.library import *
from tilec.dialects.asc.moves import *
from tilec.dialects.asc.vector import *
