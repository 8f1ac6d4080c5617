"""Splits a function that mixes matrix products and vector ops between the cores of a block.

A block is one cube core and two vector cores. Afterwards the function has a section for each kind,
and a copy between their memories is a tile that one sends and the other receives. Each vector core
works on half of the rows.

    tile.matmul ins(%a, %b) outs(%acc)        pto.section.cube {
    tile.copy ins(%acc) outs(%s)       ->       tile.matmul ins(%a, %b) outs(%acc)
    tile.exp ins(%s) outs(%s)                   tile.send %acc {channel = 0}
                                              }
                                              pto.section.vector {
                                                tile.receive %slot {channel = 0}   // half the rows
                                                tile.copy ins(%slot) outs(%s)
                                                tile.release %slot {channel = 0}
                                                tile.exp ins(%s) outs(%s)
                                              }

Every step but the last rewrites one sequential program, in which no op waits for a later one. The
last only leaves out of each core what belongs to the others. So the cores cannot deadlock.
"""

from __future__ import annotations

from tilec.dialects import tile
from tilec.dialects.func import Func
from tilec.dialects.pto.cores import CubeSection, VectorSection
from tilec.ir import Module, module_pass
from tilec.passes._kernels import for_each_kernel
from tilec.passes.split_cores import channels, sections
from tilec.passes.split_cores.lanes import Halves
from tilec.passes.split_cores.meetings import add_meetings
from tilec.passes.split_cores.pipelining import pipeline_loops
from tilec.passes.split_cores.sides import CUBE, VECTOR, place_operands, side_of


@module_pass("split-cores")
def split_cores(module: Module, *, pipeline: bool = True) -> None:
    """Gives the cube core and the two vector cores each their part of a function that needs both.

    A loop whose data goes from the vector cores to the cube and back is pipelined, so that neither
    waits for the other's answer. `pipeline=false` keeps the order that was written.
    """
    if any(side_of(op) == CUBE for op in module.walk() if isinstance(op, tile.Alloc | tile.Matmul)):
        for_each_kernel(module, lambda function: _split(function, pipeline))


def _split(function: Func, pipeline: bool) -> None:
    if any(isinstance(op, CubeSection | VectorSection) for op in function.walk()):
        return
    place_operands(function)
    if not {CUBE, VECTOR} <= {side_of(op) for op in function.walk() if op.has_effects}:
        return
    if pipeline:
        pipeline_loops(function)
    halves = Halves.of(function)
    add_meetings(function, halves)
    channels.open_channels(function, halves)
    sections.form_sections(function, halves)
