"""The routes to pto."""

from __future__ import annotations

from tilec.dialects.module import Level
from tilec.targets import Route

ROUTES: dict[Level, Route] = {}
