"""Writes the op and pass references under docs/reference from the definitions."""

import inspect
import re
import sys
from pathlib import Path

import tilec.dialects  # noqa: F401 (it tells the registry where the ops are)
from tilec.dialects.interfaces import PipeOp
from tilec.ir import READ, SCRATCH, UPDATE, WRITE, Op, registry
from tilec.ir.attributes import spell_attribute
from tilec.passes import find_pass, pass_names

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "reference"
NOTICE = "Generated from the definitions by `make docs`."

#: Each page, with its title and the modules of `tilec` whose ops it lists.
PAGES = {
    "standard": ("Standard ops", r"ir\.builtin|dialects\.(func|arith|math|scf|cf|shape)"),
    "array": ("The `array`, `mem` and `tensor` ops", r"dialects\.array"),
    "stablehlo": ("The StableHLO and CHLO ops", r"frontends\.stablehlo"),
    "block": ("The `block` ops", r"dialects\.block"),
    "tile": ("The `tile` ops", r"dialects\.tile"),
    "asc": ("The `asc` ops", r"dialects\.asc"),
    "pto": ("The `pto` tile and sync ops", r"dialects\.pto\.(common|manual|tiles)"),
    "mixed": ("The `pto` ops between cores and chips", r"dialects\.pto\.(cores|pipes|comm)"),
    "vmi": ("The `pto.vmi` ops", r"dialects\.pto\.vmi"),
    "vpto": ("The VPTO ops", r"dialects\.pto\.vpto"),
}
EFFECTS = {READ: "read", WRITE: "written", UPDATE: "updated", SCRATCH: "scratch"}
ARITIES = {"optional": "optional", "many": "any number"}


def prose(docstring):
    """Markdown, with the angle brackets outside code kept from reading as HTML."""
    text = inspect.cleandoc(docstring or "")
    return re.sub(r"(?m)(`[^`]*`|^    .*)|<", lambda match: match[1] or "&lt;", text)


def field(name, *facts):
    return f"`{name}` ({', '.join(fact for fact in facts if fact)})".replace("<", "&lt;")


def attribute(each):
    aliases = (f"also spelled `{alias}`" for alias in each.aliases)
    if each.required or each.default in (None, ""):
        return field(each.key, each.noun, "" if each.required else "optional", *aliases)
    default = each.default if isinstance(each.default, str) else spell_attribute(each.default)
    return field(each.key, each.noun, f"default {default}", *aliases)


def op_entry(definition):
    lines = [f"### `{definition.name}`", "", prose(definition.__doc__), ""]
    if definition.syntax is not None and definition.print is Op.print:
        lines += [f"    {definition.name} {definition.syntax}", ""]
    facts = {
        "Operands": [
            field(
                each.name, each.constraint.noun, ARITIES.get(each.arity), EFFECTS.get(each.effect)
            )
            for each in definition.operand_fields
        ],
        "Results": [
            field(each.name, each.constraint.noun, ARITIES.get(each.arity))
            for each in definition.result_fields
        ],
        "Attributes": list(map(attribute, definition.attribute_fields.values())),
    }
    if issubclass(definition, PipeOp) and definition.runs_on is PipeOp.runs_on:
        facts["Pipe"] = [definition.pipe.value]
    listed = [f"- {title}: {'; '.join(items)}" for title, items in facts.items() if items]
    return "\n".join([*lines, *listed]).rstrip() + "\n"


def op_page(title, modules):
    families = {}
    for _, definition in sorted(registry.OPS.all().items()):
        if re.match(rf"tilec\.({modules})\b", definition.__module__):
            families.setdefault(definition.__module__, []).append(definition)
    parts = [f"# {title}\n\n{NOTICE} [IR](../ir.md#reading-the-reference) explains the notation.\n"]
    for module, definitions in sorted(families.items()):
        summary = prose(sys.modules[module].__doc__)
        parts.append(
            f"## {module.rpartition('.')[2].replace('_', ' ').capitalize()}\n\n{summary}\n"
        )
        parts += map(op_entry, definitions)
    return "\n".join(parts)


def pass_page():
    parts = [f"# Passes\n\n{NOTICE}\n"]
    for definition in map(find_pass, pass_names()):
        module = sys.modules[definition.function.__module__]
        if module.__name__.startswith("tilec."):
            parts.append(f"## `{definition.name}`\n\n{prose(definition.function.__doc__)}\n")
            options = [f"`{key}` (default {value})" for key, value in definition.options.items()]
            parts += [f"Options: {', '.join(options)}.\n"] if options else []
            parts.append(f"**In detail.** {prose(module.__doc__)}\n")
    return "\n".join(parts)


def pages():
    return {f"{name}.md": op_page(*page) for name, page in PAGES.items()} | {
        "passes.md": pass_page()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text)
