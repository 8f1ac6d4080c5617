"""PTOAS's tile level: `pto.t*` ops on tiles, and the views that they load from and store to."""

from tilec.dialects.pto.tiles.axes import *
from tilec.dialects.pto.tiles.base import *
from tilec.dialects.pto.tiles.conversion import *
from tilec.dialects.pto.tiles.debugging import *
from tilec.dialects.pto.tiles.elements import *
from tilec.dialects.pto.tiles.elementwise import *
from tilec.dialects.pto.tiles.fixpipe import *
from tilec.dialects.pto.tiles.fused import *
from tilec.dialects.pto.tiles.generators import *
from tilec.dialects.pto.tiles.global_copies import *
from tilec.dialects.pto.tiles.indexing import *
from tilec.dialects.pto.tiles.masks import *
from tilec.dialects.pto.tiles.matmul import *
from tilec.dialects.pto.tiles.movement import *
from tilec.dialects.pto.tiles.multi_buffers import *
from tilec.dialects.pto.tiles.partial import *
from tilec.dialects.pto.tiles.quantisation import *
from tilec.dialects.pto.tiles.regions import *
from tilec.dialects.pto.tiles.scalars import *
from tilec.dialects.pto.tiles.sorting import *
from tilec.dialects.pto.tiles.structs import *
from tilec.dialects.pto.tiles.tables import *
from tilec.dialects.pto.tiles.transfers import *
from tilec.dialects.pto.tiles.types import *
from tilec.dialects.pto.tiles.views import *
