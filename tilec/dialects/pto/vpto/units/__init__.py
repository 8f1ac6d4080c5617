"""The VPTO ops that run outside vector scopes, on the units that copy, multiply and sort."""

from tilec.dialects.pto.vpto.units.calls import *
from tilec.dialects.pto.vpto.units.copies import *
from tilec.dialects.pto.vpto.units.factors import *
from tilec.dialects.pto.vpto.units.products import *
from tilec.dialects.pto.vpto.units.results import *
from tilec.dialects.pto.vpto.units.settings import *
from tilec.dialects.pto.vpto.units.sorting import *
