"""The kernels of a nest with scans."""

from __future__ import annotations

from collections.abc import Sequence

from tilec.passes.nests_to_blocks.body import Piece, stem
from tilec.passes.nests_to_blocks.emitter import Number
from tilec.passes.nests_to_blocks.splitting import SplitBuilder
from tilec.passes.nests_to_blocks.walking import Stretch


class ScanBuilder(SplitBuilder):
    @property
    def _is_reversed(self) -> bool:
        return any(each.op.attrs.get("reverse") for each in self.streams.scans)

    def scanning(self) -> None:
        """Each program walks along ROWS rows, and carries each scan's total from block to block."""
        self._locate(self._program())
        self._begin()
        totals = [self.k.number(f.identity, f.type) for r in self.streams.scans for f in r.fields]
        self._scan((0, self.k["n_cols"], False), totals)
        self.body.write(self.narrow)

    def split(self) -> None:
        """Each program takes a chunk of ROWS rows. It runs once for its totals, then to scan."""
        self._take_chunk()

        def precedes(parts: Number) -> Number:
            return parts > self.part if self._is_reversed else parts < self.part

        def scan() -> None:
            self._scan(self.chunk, [total for (total,) in self._merged(0, precedes)])
            self._write_narrow(self.part)

        self.k.branch(self.k["STAGE"].equals(0), lambda: self._sweep_chunk(0), scan)

    def _scan(self, stretch: Stretch, totals: Sequence[Number]) -> None:
        """`totals` are those of the columns that come before the stretch."""
        k, body, scans = self.k, self.body, self.streams.scans
        body.compute_shared(each for sink in self.sinks for each in sink.tensors)

        def step(piece: Piece, carried: list[Number]) -> list[Number]:
            body.carries = {each.op: total for each, total in zip(scans, carried, strict=True)}
            body.write(self.wide)
            return [body.carries[each.op] for each in scans]

        inits = [
            k.broadcast(total, [k["ROWS"], 1]).named(f"{stem(each.op.result)}_carry")
            for each, total in zip(scans, totals, strict=True)
        ]
        self._walk(stretch, inits, step, "", backwards=self._is_reversed)
