"""The matrix product of the tile level, and the channels between the cores of a split function."""

from __future__ import annotations

from collections import deque

import numpy as np

from tilec.arch import Pipe
from tilec.dialects import tile
from tilec.sim.buffers import operand_window, read_operand
from tilec.sim.cores import Cluster, wait_until
from tilec.sim.dtypes import is_float
from tilec.sim.interpreter import Run, executes
from tilec.sim.machine import Machine
from tilec.sim.memory import Data, Window
from tilec.sim.rounding import convert


def multiply(lhs: Data, rhs: Data, start: Data | None) -> Data:
    """start + lhs @ rhs, before it is rounded. An undefined element spoils its row or column."""
    # f64 holds every sum of i8 products exactly, and NumPy multiplies it fastest.
    values = lhs.values.astype(np.float64) @ rhs.values.astype(np.float64)
    defined = lhs.defined.all(1, keepdims=True) & rhs.defined.all(0, keepdims=True)
    if start is not None:
        values, defined = values + start.values, defined & start.defined
    return Data(
        values if is_float(lhs.values.dtype) else values.astype(np.int64), np.asarray(defined)
    )


def store_sums(run: Run, place: Window, sums: Data, relu: bool, atomic: bool) -> None:
    """What the way out of an accumulator does: a ReLU, and rounding to the place's type."""
    values = np.maximum(sums.values, 0) if relu else sums.values
    values = values if values.dtype == place.dtype else convert(values, place.dtype)
    (run.machine.accumulate if atomic else run.machine.write)(place, values, sums.defined)


@executes
def matmul(op: tile.Matmul, run: Run) -> None:
    lhs, rhs = (
        Data(*(each.T if is_transposed else each for each in read_operand(run, factor)))
        for factor, is_transposed in ((op.lhs, op.transpose_a), (op.rhs, op.transpose_b))
    )
    start = op.dst if op.accumulate or (op.condition and run[op.condition]) else op.bias
    sums = multiply(lhs, rhs, read_operand(run, start) if start else None)
    run.machine.write(operand_window(run, op.dst), *sums)


def _peers(op: tile.ChannelOp, run: Run) -> list[Machine]:
    """The cores that this one has tiles for, or takes them from."""
    machine = run.machine
    if machine.cube is None or not machine.lanes:
        raise machine.trap("needs a section for each kind of core")
    if op.is_on_cube:
        return machine.lanes[: 2 if op.share == "halves" else 1]
    return [] if op.share == "none" else [machine.cube]


def _queue(op: tile.ChannelOp, run: Run, sender: Machine, receiver: Machine) -> deque[Data]:
    queue: deque[Data] = Cluster.of(run).shared.setdefault((op.channel, sender, receiver), deque())
    return queue


@executes
def send(op: tile.Send, run: Run) -> None:
    """Queues a tile for the other kind of core. The queue has no bound, and orders only that tile."""
    if peers := _peers(op, run):
        type, first = op.buffer.type, int(run[op.column]) if op.column else 0
        if first not in range(0, type.padded[1] - op.tile.cols + 1, type.granule):
            raise run.machine.trap(f"takes no whole boxes of {op.buffer} from column {first} on")
        spare = [(0, whole - own) for whole, own in zip(type.padded, type.shape, strict=True)]
        boxes = (np.pad(each, spare) for each in read_operand(run, op.buffer))
        shares = (np.split(each[:, first : first + op.tile.cols], len(peers)) for each in boxes)
        for peer, *share in zip(peers, *shares, strict=True):
            _queue(op, run, run.machine, peer).append(Data(*share))


@executes
def receive(op: tile.Receive, run: Run) -> None:
    shares = []
    for peer in _peers(op, run):
        queue = _queue(op, run, peer, run.machine)
        wait_until(run, queue.__len__, f"a tile from {peer.seat}")
        shares.append(queue.popleft())
    if shares:
        values, defined = map(np.vstack, zip(*shares, strict=True))
        if values.shape != op.buffer.type.padded:
            raise run.machine.trap(
                f"gets {values.shape[0]}x{values.shape[1]} elements for {op.buffer}"
            )
        own = tuple(map(slice, op.buffer.type.shape))
        run.machine.write(operand_window(run, op.buffer), values[own], defined[own])


@executes
def release(op: tile.Release, run: Run) -> None:
    run.machine.clobber(operand_window(run, op.buffer))


@executes
def meet(op: tile.Meet, run: Run) -> None:
    cluster, own = Cluster.of(run), run.machine.seat.block
    members = [each for each in cluster.machines if op.all_blocks or each.seat.block == own]
    cluster.send(run, Pipe.ALL, (op.name, op.all_blocks), members, members)
    cluster.receive(run, Pipe.ALL, (op.name, op.all_blocks), "the other cores to meet")
