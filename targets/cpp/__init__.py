"""What the C++ printers share: names, types, scalar arithmetic and control flow."""

from tilec.targets.cpp import control, scalars
from tilec.targets.cpp.emitter import CppEmitter, Emitters, common

__all__ = ["CppEmitter", "Emitters", "common", "control", "scalars"]
