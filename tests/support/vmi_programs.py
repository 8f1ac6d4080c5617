"""Logical vector code for tests: a builder that spells the types, and seeded random programs."""

import random

import numpy as np

import tilec
from support.vector import ELEMENTS, kernel
from tilec.ir.types import parse_scalar_type
from tilec.sim.dtypes import dtype_of

FLOATS = ["f32", "f16", "bf16"]
INTEGERS = ["i32", "s32", "u32", "i16", "s16", "u16", "i8", "s8", "u8"]
#: The bytes of UB that hold inputs of each float type, and then of every other type.
REGION = 8192
OUTPUT = 4 * REGION


def size_of(element):
    return parse_scalar_type(ELEMENTS[element]).size


def vreg(lanes, element):
    return f"!pto.vmi.vreg<{lanes}x{ELEMENTS[element]}>"


def mask(lanes):
    return f"!pto.vmi.mask<{lanes}xpred>"


class Code:
    """The body of a `support.vector.kernel`. Its methods add an op and return the result's name."""

    def __init__(self):
        self.lines = []
        self.types = {"%n": "index"}

    def type_of(self, value):
        if value.startswith("%p"):
            return "!" + value[1:]
        return self.types.get(value) or value.partition("_")[2] or "index"

    def name(self, type):
        name = f"%v{len(self.types)}"
        self.types[name] = type
        return name

    def line(self, text, *types):
        names = [self.name(type) for type in types]
        self.lines.append(f"{', '.join(names)} = {text}" if names else text)
        return names[0] if len(names) == 1 else names

    def op(self, name, operands, *types, attrs=""):
        """Without result types, it gives that of its first operand."""
        types = types or [self.type_of(operands[0])]
        inputs = ", ".join(map(self.type_of, operands))
        text = f"pto.vmi.{name} {', '.join(operands)} {{{attrs}}} : {inputs} -> {', '.join(types)}"
        return self.line(text, *types)

    def index(self, number):
        return number if isinstance(number, str) else f"%c{number}"

    def load(self, lanes, element, offset=0, *extra, attrs="", count=1):
        tail = "".join(f", {self.index(each)}" for each in extra)
        types = [vreg(lanes, element)] * count
        text = f"pto.vmi.vload %p{element}[{self.index(offset)}]{tail} {{{attrs}}} : !p{element}"
        return self.line(f"{text} -> {', '.join(types)}", *types)

    def store(self, values, element, offset, *extra, attrs=""):
        extra = [self.index(each) for each in extra]
        typed = [*values, f"%p{element}", *(each for each in extra if "mask" in self.type_of(each))]
        place = ", ".join([f"%p{element}[{self.index(offset)}]", *extra])
        types = ", ".join(map(self.type_of, typed))
        self.line(f"pto.vmi.vstore {', '.join(values)}, {place} {{{attrs}}} : {types}")

    def prefix(self, lanes, count):
        return self.op("create_mask", [self.index(count)], mask(lanes))

    def kernel(self, size, address=0):
        """It takes the index `%n` after its memory."""
        return kernel("\n".join(self.lines), size, arguments=", %n: index", address=address)


def run_both(source, memory, n=0):
    """The memory after the kernel, which must be the same as written and lowered."""
    logical, lowered = (tilec.run(source, [memory, n], target=t)[0] for t in (None, "pto"))
    wrong = np.flatnonzero(logical != lowered)
    assert not wrong.size, f"{wrong.size} bytes differ, from {wrong[0]} on, in\n{source}"
    return logical


def random_memory(seed, size):
    """Small non-zero floats in the regions of f32, f16 and bf16, then random bytes."""
    generator = np.random.default_rng(seed)
    memory = generator.integers(0, 256, size, np.uint8)
    for number, element in enumerate(FLOATS):
        dtype = dtype_of(parse_scalar_type(element))
        floats = generator.uniform(0.25, 4, REGION // dtype.itemsize)
        floats *= generator.choice([-1, 1], floats.size)
        memory[number * REGION : (number + 1) * REGION] = floats.astype(dtype).view(np.uint8)
    return memory


class RandomProgram(Code):
    """Loads a vector, then changes it at random and stores it at random, many times."""

    LANES = [1, 2, 3, 4, 6, 8, 16, 24, 32, 64, 96, 100, 128, 129, 192, 256, 256, 256, 384, 512]

    def __init__(self, seed, steps=6):
        super().__init__()
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.n = self.random.randrange(40)
        self.end = OUTPUT
        self.lanes, self.element = self.pick(self.LANES), self.pick(FLOATS * 3 + INTEGERS)
        self.value = self.any_vector()
        changes = [getattr(self, name) for name in dir(self) if name.startswith("change_")]
        for _ in range(steps):
            self.value = self.pick([*changes, self.change_type, self.change_by_reducing])()
            if self.random.random() < 0.3:
                self.any_store()
        self.any_store()

    @property
    def type(self):
        return vreg(self.lanes, self.element)

    @property
    def is_float(self):
        return self.element in FLOATS

    def any_groups(self):
        return self.pick([n for n in (1, 2, 3, 4, 6, 8, 8, 16, 32) if self.lanes % n == 0])

    def any_offset(self, start):
        start //= size_of(self.element)
        offset = start + self.pick([0, 0, 0, 32, 64, 1, 5, 8, 16])
        if self.random.random() < 0.2:
            return self.line(f"arith.addi %n, %c{offset} : index", "index")
        return offset

    def any_stride(self, length):
        return self.pick([length, length, length + 1, length + 32, 2 * length, 0, 1, "%n"])

    def any_scalar(self):
        number = self.random.randrange(1, 7)
        return (
            f"%c{number}.5_{self.element}" if self.is_float else f"%c{number}_i{self.element[1:]}"
        )

    def any_vector(self):
        lanes, element, groups = self.lanes, self.element, self.any_groups()
        offset = self.any_offset(REGION * (FLOATS.index(element) if self.is_float else 3))
        group, stride = f"group = {groups}", self.any_stride(lanes // groups)
        match self.random.randrange(12):
            case 0 | 1:
                return self.load(lanes, element, offset, stride, attrs=group)
            case 2:
                stride = self.pick([1, 1, 2, "%n"])
                return self.load(
                    lanes, element, offset, stride, attrs=f'{group}, dist_mode = "brc"'
                )
            case 3:
                return self.pick(
                    self.load(lanes, element, offset, attrs='dist_mode = "dintlv"', count=2)
                )
            case 4:
                return self.load(
                    lanes, element, offset, self.pick(["%c1_i16", "%c2_i16"]), "%c1_i16"
                )
            case 5:
                return self.op("vbrc", [self.any_scalar()], self.type)
            case 6:
                order = f'{group}, order = "{self.pick(["ASC", "DESC"])}"'
                return self.op("vci", [self.any_scalar()], self.type, attrs=order)
            case 7:
                operands = [
                    f"%p{element}",
                    self.ramp(self.random.randrange(9) + self.region()),
                    self.any_mask(),
                ]
                return self.op("vgather", operands, self.type)
            case 8:
                name, others = (
                    self.pick(["masked_load", "expand_load"]),
                    [self.any_mask(), self.any_vector()],
                )
                types = ", ".join(map(self.type_of, others))
                place = f"%p{element}[{self.index(offset)}], {', '.join(others)}"
                return self.line(
                    f"pto.vmi.{name} {place} : !p{element}, {types} -> {self.type}", self.type
                )
        return self.load(lanes, element, offset)

    def region(self):
        return (
            REGION * (FLOATS.index(self.element) if self.is_float else 3) // size_of(self.element)
        )

    def ramp(self, lowest):
        """Distinct indices, from `lowest` up."""
        first = lowest + self.lanes
        bits = self.pick([16, 32]) if first < 1 << 15 else 32
        return self.op(
            "vci", [f"%c{first}_i{bits}"], vreg(self.lanes, f"u{bits}"), attrs='order = "DESC"'
        )

    def any_mask(self):
        lanes, groups, type = self.lanes, self.any_groups(), mask(self.lanes)
        match self.random.randrange(7):
            case 0 | 1:
                return self.prefix(lanes, self.pick(["%n", self.random.randrange(lanes + 1)]))
            case 2:
                count = self.index(self.pick(["%n", self.random.randrange(lanes // groups + 1)]))
                shape = f"num_groups = {groups}, group_size = {lanes // groups}"
                return self.op("create_group_mask", [count], type, attrs=shape)
            case 3:
                element, self.element = self.element, self.pick([self.element, "f32", "s16", "u8"])
                if self.element not in FLOATS + INTEGERS:
                    self.element = "f16"
                operands = [
                    self.load(lanes, self.element, self.region()),
                    self.any_scalar(),
                    self.any_mask(),
                ]
                self.element = element
                return self.op("vcmps", operands, type, attrs=f'cmp = "{self.pick(["lt", "ge"])}"')
            case 4:
                either = self.op(
                    self.pick(["vand", "vor", "vxor"]), [self.any_mask(), self.prefix(lanes, "%n")]
                )
                return self.op("vnot", [either])
        return self.prefix(lanes, lanes)

    def any_store(self):
        lanes, element, values, groups = self.lanes, self.element, [self.value], self.any_groups()
        start, size = self.end, size_of(element)
        offset = self.any_offset(start)
        self.end += REGION
        match self.random.randrange(9):
            case 0 | 1:
                stride = self.any_stride(lanes // groups)
                self.store(values, element, offset, stride, attrs=f"group = {groups}")
            case 2 | 3:
                self.store(values, element, offset, self.any_mask())
            case 4:
                extra = self.pick([[], [self.any_mask()]])
                self.store(
                    [*values, self.any_vector()],
                    element,
                    offset,
                    *extra,
                    attrs='dist_mode = "dintlv"',
                )
            case 5:
                self.store(values, element, offset, "%c2_i16", "%c1_i16", self.any_mask())
            case 6:
                operands = [*values, f"%p{element}", self.ramp(start // size), self.any_mask()]
                types = ", ".join(map(self.type_of, operands))
                self.line(f"pto.vmi.vscatter {', '.join(operands)} : {types}")
            case _:
                self.store(values, element, offset)
                if self.random.random() < 0.5:
                    self.value = self.load(lanes, element, offset)

    def change_by_arithmetic(self):
        names = ["vadd", "vsub", "vmul", "vmax", "vmin"] + (
            [] if self.is_float else ["vand", "vxor"]
        )
        governor = self.pick([[], [self.any_mask()]])
        pmode = f'pmode = "{self.pick(["zero", "merge"])}"'
        return self.op(self.pick(names), [self.value, self.any_vector(), *governor], attrs=pmode)

    def change_by_scalar(self):
        if not self.is_float and self.random.random() < 0.4:
            return self.op(self.pick(["vshls", "vshrs"]), [self.value, "%c3_i16", self.any_mask()])
        names = ["vadds", "vmuls", "vmaxs", "vmins"] + ["vlrelu"] * self.is_float
        return self.op(self.pick(names), [self.value, self.any_scalar(), self.any_mask()])

    def change_by_function(self):
        name = self.pick(["vabs", "vneg", "vrelu", "vmula", "vsqrt" if self.is_float else "vnot"])
        value = self.op("vabs", [self.value]) if name == "vsqrt" else self.value
        others = [self.any_vector(), self.any_vector()] if name == "vmula" else []
        return self.op(name, [value, *others, *self.pick([[], [self.any_mask()]])])

    def change_by_selecting(self):
        return self.op("vsel", [self.any_mask(), self.value, self.any_vector()], self.type)

    def change_type(self):
        old, new = self.element, self.pick(FLOATS * 2 + INTEGERS + ["e4m3", "e5m2"])
        if "32" in old and not self.is_float and new not in INTEGERS:
            new = "s32" if old == "u32" else "f32"
        elif self.is_float and new == "u32":
            new = "i32"
        wraps = new in INTEGERS and not self.is_float and self.pick([True, False])
        value = self.op(
            "vcvt", [self.value], vreg(self.lanes, new), attrs='saturate = "NOSAT"' * wraps
        )
        self.element = new if new in FLOATS + INTEGERS else self.pick(FLOATS)
        return self.op("vcvt", [value], self.type)

    def change_by_reinterpreting(self):
        element, total = self.pick(INTEGERS), self.lanes * size_of(self.element)
        if total % size_of(element) or total // size_of(element) > 512:
            return self.value
        self.lanes, self.element = total // size_of(element), element
        return self.op("vinterpret_cast", [self.value], self.type)

    def change_by_reducing(self):
        name, groups = self.pick(["vcadd", "vcmax", "vcmin"]), self.any_groups()
        attrs = f"group = {groups}" + ", reassoc" * (name == "vcadd")
        operands, self.lanes = [self.value, self.any_mask()], groups
        self.value = self.op(name, operands, self.type, attrs=attrs)
        if self.is_float:  # An empty group gives an infinity, which would lead to NaNs.
            every = self.prefix(groups, groups)
            for clamp, bound in (("vmaxs", -99), ("vmins", 99)):
                self.value = self.op(clamp, [self.value, f"%c{bound}.0_{self.element}", every])
        return self.pick([self.change_by_broadcasting, self.change_by_arithmetic])()

    def change_by_broadcasting(self):
        groups = self.lanes
        self.lanes *= self.pick([n for n in (1, 2, 3, 8, 16, 32, 64, 128) if groups * n <= 512])
        return self.op("vbrc", [self.value], self.type, attrs=f"group = {groups}")

    def change_by_interleaving(self):
        operands = [self.value, self.any_vector(), self.prefix(self.lanes, self.lanes)]
        return self.pick(self.op(self.pick(["vintlv", "vdintlv"]), operands, self.type, self.type))

    def change_by_shuffling(self):
        old, count, self.lanes = self.type, self.lanes, self.pick([3, 8, 40, 64, 130])
        first, step = self.random.randrange(count), self.pick([-1, 1, 3, 8])
        indices = [(first + step * lane) % count for lane in range(self.lanes)]
        return self.line(f"pto.vmi.shuffle {self.value}{indices} : {old} -> {self.type}", self.type)

    def change_in_a_loop(self):
        types, inits = [self.type, mask(self.lanes)], [self.value, self.any_mask()]
        self.value, active = carried = [self.name(type) for type in types]
        pairs = ", ".join(f"{name} = {init}" for name, init in zip(carried, inits, strict=True))
        head = f"scf.for {self.name('index')} = %c0 to %c2 step %c1 iter_args({pairs})"
        results = self.line(f"{head} -> ({', '.join(types)}) {{", *types)
        self.value = self.op(
            "vadd", [self.value, self.any_vector(), active], attrs='pmode = "merge"'
        )
        self.any_store()
        self.line(f"scf.yield {self.value}, {self.any_mask()} : {', '.join(types)} }}")
        return self.op("vsel", [results[1], results[0], self.any_vector()], self.type)

    def change_in_a_branch(self):
        condition = self.line("arith.cmpi slt, %n, %c20 : index", "i1")
        if self.pick([True, False]):
            text = f"arith.select {condition}, {self.value}, {self.any_vector()} : {self.type}"
            return self.line(text, self.type)
        result = self.line(f"scf.if {condition} -> {self.type} {{", self.type)
        self.line(f"scf.yield {self.change_by_arithmetic()} : {self.type} }} else {{")
        self.line(f"scf.yield {self.change_by_scalar()} : {self.type} }}")
        return result
