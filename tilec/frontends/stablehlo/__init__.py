"""The StableHLO front door: the ops as JAX prints them, and their import to the array level.

| File | Holds |
|---|---|
| `syntax`, `ops`, `sharding` | The ops, with their custom forms |
| `extents` | Arithmetic on extents, done while importing |
| `importer` | The walk over a function, and the table of rules |
| `elementwise`, `moves`, `indexed`, `reductions`, `control` | The rules |
"""
