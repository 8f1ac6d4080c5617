"""Lowered code keeps the order of memory that the logical code has, on the strict machine."""

import random
import re

import numpy as np
import pytest

import tilec
from support import EXAMPLES
from support.vector import kernel
from support.vmi_programs import Code, run_both
from tilec.driver.compiling import lower_in_place
from tilec.passes.vmi_to_vpto.barriers import insert_mem_bars
from tilec.targets import Options

SIZE = 8192


class Traffic(Code):
    """Loads and stores that often overlap, in loops and branches, with offsets that step."""

    def __init__(self, seed):
        super().__init__()
        self.random = random.Random(seed)
        self.block([], [], 0)

    def offset(self, counters):
        offset = self.index(self.random.choice([0, 0, 3, 8, 64, 64, 128, 500, 1024]))
        for counter in counters:
            step = self.random.choice([0, 1, 8, 64, 64, 128])
            scaled = self.line(f"arith.muli {counter}, %c{step} : index", "index")
            offset = self.line(f"arith.addi {offset}, {scaled} : index", "index")
        return offset

    def block(self, counters, vectors, depth):
        vectors = list(vectors)
        for _ in range(self.random.randint(2, 4)):
            kind = self.random.random()
            if kind < 0.25 and depth < 2:
                counter = self.name("index")
                self.line(
                    f"scf.for {counter} = %c0 to {self.random.choice(['%c1', '%c3', '%n'])} step %c1 {{"
                )
                self.block([*counters, counter], vectors, depth + 1)
                self.line("}")
            elif kind < 0.35 and depth < 2:
                odd = self.line(f"arith.cmpi eq, {(counters or ['%n'])[-1]}, %c1 : index", "i1")
                self.line(f"scf.if {odd} {{")
                self.block(counters, vectors, depth + 1)
                self.line("}")
            else:
                offset = self.offset(counters)
                if kind < 0.8 or not vectors:
                    vectors.append(
                        self.load(self.random.choice([1, 8, 64, 100, 128]), "u32", offset)
                    )
                value = vectors[-1] if kind < 0.6 else self.random.choice(vectors)
                target = offset if kind < 0.5 else self.offset(counters)
                self.store([self.op("vnot", [value])], "u32", target)


@pytest.mark.parametrize("seed", range(40))
def test_random_traffic_is_ordered(seed):
    memory = np.random.default_rng(seed).integers(0, 256, SIZE).astype(np.uint8)
    source = Traffic(seed).kernel(SIZE)
    run_both(source, memory, seed % 4)


@pytest.mark.parametrize("seed", range(8))
def test_a_second_run_adds_no_barrier(seed):
    module = tilec.parse(Traffic(seed).kernel(SIZE), target="pto")
    lower_in_place(module, Options())
    assert insert_mem_bars(module) == []


def test_many_disjoint_accesses_in_a_row_need_none():
    code = Code()
    for n in range(200):
        code.store([code.op("vnot", [code.load(64, "u32", 64 * n)])], "u32", 64 * (n + 200))
    assert "mem_bar" not in tilec.compile(code.kernel(SIZE), target="pto", emit="ir")
    code.store([code.load(64, "u32", 64 * 203)], "u32", 64 * 500)
    assert tilec.compile(code.kernel(SIZE), target="pto", emit="ir").count("mem_bar") == 1


@pytest.mark.parametrize("is_lowered", [False, True])
def test_a_kernel_with_no_sync_keeps_its_program_order(is_lowered):
    source = (EXAMPLES / "scale_broadcast.mlir").read_text()
    if is_lowered:
        source = tilec.compile(source, target="pto", emit="ir")
    bare = re.sub(r"pto\.(\w+_flag|barrier).*", "", source)
    assert all(tilec.check(bare))
    assert tilec.compile(bare, target="pto").count("pipe_barrier(PIPE_ALL)") == 5
    assert tilec.compile(source, target="pto").count("pipe_barrier(PIPE_ALL)") == 1


@pytest.mark.parametrize(("count", "barriers"), [("%n", 1), ("%bounded", 0)])
def test_a_bound_on_the_count_keeps_a_loop_inside_its_buffers(count, barriers):
    body = f"""
    %bounded = arith.minsi %n, %c512 : index
    scf.for %i = %c0 to {count} step %c64 {{
      %y = pto.vmi.load %pf32[%i] : !pf32 -> !pto.vmi.vreg<64xf32>
      %to = arith.addi %i, %c512 : index
      pto.vmi.store %y, %pf32[%to] : !pto.vmi.vreg<64xf32>, !pf32
    }}"""
    lowered = tilec.compile(kernel(body, arguments=", %n: index"), target="pto", emit="ir")
    assert lowered.count("mem_bar") == barriers
