"""VPTO: the A5's vector registers and instructions, in the syntax of PTOAS."""

from tilec.dialects.pto.vpto.arithmetic import *
from tilec.dialects.pto.vpto.base import FUSED as FUSED
from tilec.dialects.pto.vpto.base import PLAN as PLAN
from tilec.dialects.pto.vpto.base import Instruction as Instruction
from tilec.dialects.pto.vpto.conversion import *
from tilec.dialects.pto.vpto.frame import *
from tilec.dialects.pto.vpto.lanes import *
from tilec.dialects.pto.vpto.masks import *
from tilec.dialects.pto.vpto.memory import *
from tilec.dialects.pto.vpto.streams import *
from tilec.dialects.pto.vpto.types import *
from tilec.dialects.pto.vpto.units import *
