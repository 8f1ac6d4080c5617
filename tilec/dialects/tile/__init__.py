"""The tile level: static UB buffers, the ops that compute on them, and loads and stores."""

from tilec.dialects.tile.axes import *
from tilec.dialects.tile.buffers import *
from tilec.dialects.tile.compute import *
from tilec.dialects.tile.cube import *
from tilec.dialects.tile.elements import *
from tilec.dialects.tile.elementwise import *
from tilec.dialects.tile.extents import *
from tilec.dialects.tile.permuting import *
from tilec.dialects.tile.transfers import *
from tilec.dialects.tile.types import *
