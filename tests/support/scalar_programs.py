"""Seeded random programs of integer arithmetic, loops and branches."""

import random

BINARY = "addi subi muli maxsi minsi maxui minui andi ori xori".split()
DIVISIONS = "divsi divui remsi remui ceildivsi ceildivui floordivsi".split()
SHIFTS = "shli shrsi shrui".split()
PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge".split()


def scalar_program(seed, name="f", size=24):
    """A private function `(T, T) -> T` that never traps, and its type T."""
    rng = random.Random(seed)
    type = rng.choice(["i8", "i16", "i32"])
    lines, numbers = [], iter(range(10_000))

    def emit(text):
        value = f"%v{next(numbers)}"
        lines.append(f"{value} = {text}")
        return value

    def constant(*choices, of=type):
        return emit(f"arith.constant {rng.choice(choices)} : {of}")

    def block(values, count):
        values = list(values)
        for _ in range(count):
            a, b, kind = rng.choice(values), rng.choice(values), rng.random()
            if kind < 0.2:
                values.append(constant(0, 1, -1, 2, 100, -128))
            elif kind < 0.55:
                values.append(emit(f"arith.{rng.choice(BINARY)} {a}, {b} : {type}"))
            elif kind < 0.7:
                op = rng.choice(DIVISIONS + SHIFTS)
                b = constant(0, 1, 7) if op in SHIFTS else constant(1, 3, -7)
                values.append(emit(f"arith.{op} {a}, {b} : {type}"))
            elif kind < 0.78:
                wide = emit(f"arith.{rng.choice(['extsi', 'extui'])} {a} : {type} to i64")
                high = emit(f"arith.shrsi {wide}, {constant(0, 4, of='i64')} : i64")
                values.append(emit(f"arith.trunci {high} : i64 to {type}"))
            elif kind < 0.86 or count < 3:
                holds = emit(f"arith.cmpi {rng.choice(PREDICATES)}, {a}, {b} : {type}")
                values.append(emit(f"arith.select {holds}, {b}, {rng.choice(values)} : {type}"))
            elif kind < 0.93:
                holds = emit(f"arith.cmpi {rng.choice(PREDICATES)}, {a}, {b} : {type}")
                result = emit(f"scf.if {holds} -> {type} {{")
                lines.append(f"scf.yield {block(values, count // 4)[-1]} : {type} }} else {{")
                lines.append(f"scf.yield {block(values, count // 4)[-1]} : {type} }}")
                values.append(result)
            else:
                bounds = [constant(*each, of="index") for each in ((0, 1), (0, 1, 2, 5), (1, 2))]
                i, p, q, r = (f"%v{next(numbers)}" for _ in range(4))
                lines.append(
                    "{}:2 = scf.for {} = {} to {} step {}".format(r, i, *bounds)
                    + f" iter_args({p} = {a}, {q} = {b}) -> ({type}, {type}) {{"
                )
                counter = emit(f"arith.index_cast {i} : index to {type}")
                last = block([*values[-3:], counter, p, q], count // 4)[-1]
                lines.append(f"scf.yield {rng.choice([q, last])}, {p} : {type}, {type} }}")
                values += [f"{r}#0", f"{r}#1"]
        return values

    values = block(["%a", "%b"], size)
    mixed = values[0]
    for value in values[1:]:
        mixed = emit(f"arith.{rng.choice(['addi', 'xori'])} {mixed}, {value} : {type}")
    body = "\n".join(lines)
    head = f"func.func private @{name}(%a: {type}, %b: {type}) -> {type}"
    return f"{head} {{\n{body}\nreturn {mixed} : {type}\n}}\n", type
