"""In a function that has sections, puts every op that needs one kind of core into a section.

Afterwards only scalar code, which every core may run, stands outside them.

    pto.section.cube { ... }            pto.section.cube { ... }
    %t = pto.alloc_tile           ->    %t = pto.alloc_tile
    pto.tload %x -> %t                  pto.section.vector { pto.tload %x -> %t }
"""

from __future__ import annotations

from tilec.arch import Pipe
from tilec.dialects.func import Func
from tilec.dialects.interfaces import CORE_OF_PIPE, Allocation, View, cores_needed
from tilec.dialects.pto.common import Barrier, FlagOp
from tilec.dialects.pto.cores import CUBE, CubeSection, Section, VectorSection, core_of
from tilec.ir import Block, Builder, Op, function_pass


@function_pass("form-sections")
def form_sections(function: Func) -> None:
    """Wraps the cube and the vector ops that stand beside sections in sections of their own."""
    if not core_of(function) and function.find(Section):
        _wrap(function.body)


def _kinds(op: Op) -> set[str]:
    ops = op.walk()
    pipes = [pipe for each in ops if isinstance(each, FlagOp) for pipe in each.flag[:2]]
    pipes += (Pipe(each.pipe) for each in ops if isinstance(each, Barrier))
    return cores_needed(ops) | {CORE_OF_PIPE[pipe] for pipe in pipes if pipe in CORE_OF_PIPE}


def _wrap(block: Block) -> None:
    made: list[Section] = []
    current: Section | None = None
    for op in block:
        kinds = _kinds(op)
        if op.terminator or len(kinds) > 1 or op.find(Section):
            if not op.regions and len(kinds) > 1:
                raise op.error("names pipes of both kinds of core, so no section can hold it")
            for region in () if isinstance(op, Section) else op.regions:
                _wrap(region)
            current = None
            continue
        if kinds and (current is None or current.kind not in kinds):
            current = Builder.before(op).insert(CubeSection() if CUBE in kinds else VectorSection())
            made.append(current)
        if current is not None:
            is_free = op.pure or isinstance(op, Allocation | View)
            if is_free and not any(each.block is current.body for each in op.operands):
                block.insert(op, current)
            else:
                current.body.insert(op)
    for section in made:
        for value in (result for op in section.body for result in op.results):
            for user in (each for each in value.users if not section.contains(each)):
                error = user.error(f"uses {value}, which only the {section.kind} core computes")
                raise error.note(value.loc, "it does so here; put both ops in one section")
