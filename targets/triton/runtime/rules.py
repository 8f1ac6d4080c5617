"""Which variant suits a call's sizes and strides, and with what tile. The numbers suit Hopper."""

from collections.abc import Callable
from typing import NamedTuple

#: The multiprocessors, each of which runs some programs at once.
_PROCESSORS = 132
#: With more elements, bandwidth decides the time, and not the latency of one wave of programs.
_LARGE = 1 << 21


class _Problem(NamedTuple):
    """A launch as the rules see it: `outer` x `rows` rows of `cols` elements."""

    outer: int
    rows: int
    cols: int
    #: Bytes in an element of the widest buffer that spans rows and columns.
    itemsize: int
    #: Whether neighbours in memory lie in different rows.
    across: bool
    #: Whether loads can be 16 bytes wide as they are.
    aligned: bool
    #: The elements in 16 bytes, if rows are misaligned and peeling can align them. Otherwise 1.
    peel: int
    reductions: int
    #: How many buffers are loaded that span rows and columns, and how many that every row shares.
    streams: int
    shared: int
    #: Whether any output spans rows and columns.
    writes_rows: bool
    #: Whether some buffers are contiguous along the rows, and others down the columns.
    crossed: bool = False
    #: Whether a row that is walked is walked once more after its last sweep.
    rereads: bool = False
    scans: bool = False
    column_reductions: int = 0
    #: Whether a row runs through several loops that memory does not let merge.
    has_gaps: bool = False
    #: The numbers that a row keeps while it is walked.
    partials: int = 0
    #: How many buffers are loaded at addresses that the kernel computes.
    gathers: int = 0
    #: Whether a kernel that holds such rows whole has turned out to need too many registers.
    crowded: bool = False
    #: Bytes in an element of the narrowest buffer that spans rows and columns.
    narrowest: int = 4
    #: Whether each tile of those that are loaded is one stretch of memory, or nearly so.
    is_dense: bool = False
    #: Whether the rows of a tile go on into the next outer position.
    wraps: bool = False

    @property
    def all_rows(self) -> int:
        return self.outer * self.rows

    @property
    def elements(self) -> int:
        return self.all_rows * self.cols

    @property
    def is_large(self) -> bool:
        return self.elements > _LARGE

    @property
    def is_chained(self) -> bool:
        """Whether reductions that wait for each other, and not memory, may decide the time."""
        return self.reductions > 1 and self.streams == 1 and self.aligned and self.is_large

    @property
    def peeling_costs(self) -> bool:
        """Aligning a row misaligns what rows share, and two such buffers outweigh the gain."""
        return self.shared > 1 and self.itemsize < 4

    def tiles(self, rows: int) -> int:
        return self.outer * _cdiv(self.rows, rows)


class _Tiling(NamedTuple):
    """One program takes `rows` x `block` elements at a time."""

    rows: int
    block: int
    warps: int
    #: The width of a second block.
    rest: int = 0
    peel: int = 1
    #: The columns that one program covers, if several share a row.
    chunk: int = 0
    #: How many blocks of a loop are being loaded at one time.
    depth: int = 1
    #: Whether the buffers that rows share are first copied, once for each misalignment of a row.
    copies: bool = False
    #: Whether they are loaded as narrowly as the rows, which spares a change of layout.
    narrow: bool = False
    #: How many programs there are at most, if each takes one tile after another.
    programs: int = 0
    #: Whether a run of its own merges the parts of each row, and not every program that writes.
    merges: bool = False
    #: If all programs run at once: a bound on the parts of a row, which serves many shapes.
    most_parts: int = 0
    #: How many rows past its own a program prefetches.
    ahead: int = 0


class _Rule(NamedTuple):
    suits: Callable[[_Problem], bool]
    tiling: Callable[[_Problem], _Tiling]


def _cdiv(a: int, b: int) -> int:
    return -(-a // b)


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


def _clamp(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))


def _with_enough_programs(p: _Problem, tiling: _Tiling) -> _Tiling:
    """Takes fewer rows in each program, if there would be too few to go round."""
    rows = min(tiling.rows, _power_of_two(p.rows), _power_of_two(p.all_rows // 256))
    return tiling._replace(rows=rows, warps=max(1, tiling.warps * rows // tiling.rows))


def _looking_ahead(p: _Problem, tiling: _Tiling) -> _Tiling:
    """A program that holds its rows loads nothing while it computes, unless it prefetches.

    That pays for long rows, and for those that wait for two shared buffers too. It looks about one
    wave of programs ahead: past 8 MB, the L2 cache drops the rows before they are used.
    """
    is_slow = p.shared > 1 and (p.cols > 768 or (p.aligned and p.cols <= 640))
    if not (p.is_dense and p.is_large and p.writes_rows and (p.cols > 2048 or is_slow)):
        return tiling
    waves = 7_600_000 // (_PROCESSORS * p.cols * p.itemsize)
    return tiling._replace(ahead=_PROCESSORS * _power_of_two(waves + 1) // 2)


def _fits_registers(p: _Problem) -> bool:
    if p.crowded:
        return False
    if p.streams > 2:
        return p.cols * p.streams <= 65536
    if p.all_rows <= 128 or p.streams == 2:
        return p.cols <= 32768
    if not p.aligned and p.peeling_costs:
        return p.cols <= 8208
    # Up to 20480, two programs share a multiprocessor, and one loads while the other computes.
    return p.cols <= 20480


def _resident_suits(p: _Problem) -> bool:
    if not p.across:
        return _fits_registers(p)
    return p.cols <= (1024 if p.writes_rows else 128 if p.aligned else 256)


def _resident_across(p: _Problem, block: int) -> _Tiling:
    """Warps exchange a value for every row of the tile, so there are few of them."""
    elements = 4096 if p.streams < 3 else 512
    rows = _clamp(elements // block, 32, 128) if block <= 512 else max(1, 16384 // block)
    warps = _clamp(block // 64, 1, 8)
    only_sums = p.streams + p.shared + p.reductions <= 2 and not p.writes_rows
    if block == 64 and p.elements <= 1 << (17 if only_sums else 22):
        rows, warps = 32, 2  # A thread with fewer elements is also quicker to compile.
    return _Tiling(min(rows, _power_of_two(p.rows)), block, warps)


def _resident_tiling(p: _Problem) -> _Tiling:
    block = _power_of_two(p.cols)
    if p.across:
        return _resident_across(p, block)
    if block > 1024:
        rows, warps = 1, 32 if block > 16384 else min(block // 512, 16)
        if block == 8192 and p.aligned and p.itemsize * p.streams <= 2:
            warps = 8  # More programs share a multiprocessor, so more bytes are in flight.
    elif block <= 128 and p.aligned and p.is_large:
        rows, warps = min(4096 // p.narrowest, 8192 // p.itemsize) // block, 4
    elif block <= 128 and p.aligned:
        rows, warps = 4096 // p.itemsize // block, 8
    elif p.is_chained and (block <= 512 or (p.itemsize < 4 and not p.shared)):
        rows, warps = 1024 // block, 1  # No warp waits for another, between the reductions.
    elif p.is_chained and p.itemsize < 4 and p.cols < 1024 and p.all_rows >= 8192:
        rows, warps = 4, 4
    elif block <= (256 if p.shared else 512) and p.is_large and not p.aligned and p.itemsize < 4:
        rows, warps = 1024 // block, 1  # More warps would share each row, and exchange its values.
    elif block == 1024 or (p.is_large and (block * p.itemsize < 2048 or not p.aligned)):
        rows, warps = 2048 // block, 4
    else:  # One warp needs no shared memory to reduce.
        rows, warps = max(4, 512 // block) if block < 512 else _cdiv(4, p.itemsize), 1
        warps += block == 128 and p.reductions == 1
    tiling = _Tiling(rows, block, warps, narrow=p.cols % 2 == 1)
    return _looking_ahead(p, _with_enough_programs(p, tiling))


_RESIDENT = _Rule(_resident_suits, _resident_tiling)


def _two_pieces_suits(p: _Problem) -> bool:
    if p.across or not _fits_registers(p):
        return False
    pads_less = p.cols <= _power_of_two(p.cols) * 3 // 4
    if p.is_chained and p.itemsize < 4 and 256 < p.cols <= 1024:
        return p.cols <= _power_of_two(p.cols) * 5 // 8
    if p.aligned:
        return pads_less and (p.cols > 1024 or (64 < p.cols <= 96 and p.is_large))
    return p.cols > 512 and (pads_less or (p.peel > 1 and (p.cols > 1024 or not p.peeling_costs)))


def _two_pieces_tiling(p: _Problem) -> _Tiling:
    block = _power_of_two(p.cols) // 2
    rest = _power_of_two(max(p.cols - block, 2 * p.peel))
    if p.is_chained and 256 <= block <= 512:
        return _looking_ahead(p, _Tiling(512 // block, block, 1, rest))
    if block < 512:
        tiling = _Tiling(1024 // block, block, 2, rest, p.peel)
        return _looking_ahead(p, _with_enough_programs(p, tiling))
    peel = 1 if p.peeling_costs and (p.cols % 2 == 0 or block > 1024) else p.peel
    if rest == block and p.peel > 1:  # One block takes all but the head and the tail.
        block, rest, peel = 2 * block, 2 * p.peel, p.peel
    is_light = p.itemsize >= 4 or (p.reductions == 1 and rest > 32)
    per_warp = 256 if block == 1024 and is_light else 1024 if p.has_gaps and block > 2048 else 512
    warps = min(block // per_warp, 32 if block > 16384 else 16)
    return _looking_ahead(p, _Tiling(1, block, warps, rest, peel))


_TWO_PIECES = _Rule(_two_pieces_suits, _two_pieces_tiling)


def _persistent_suits(p: _Problem) -> bool:
    """A column takes a register for each result, and for each row that is loaded."""
    words = _power_of_two(p.cols) * (p.column_reductions + p.streams)
    return p.cols <= 512 if p.across else words <= 49152


def _persistent_tiling(p: _Problem) -> _Tiling:
    """A multiprocessor takes about 32 KB at a time. All its programs must fit it at once."""
    block = _power_of_two(p.cols)
    elements = 8192 if p.itemsize * p.streams <= 4 and p.column_reductions < 3 else 4096
    if block <= 512 and not p.across:  # One warp needs no shared memory to reduce.
        rows, warps, together = max(512, min(2 * block, elements // 8)) // block, 1, 8
    elif block <= 2048 and p.aligned and not p.across:
        rows, warps, together = elements // 2 // block, 4, 2
    else:
        rows, warps, together = max(1, elements // block), 16, 1
    rows = min(rows, _power_of_two(p.rows))
    step = together * rows * p.cols * p.itemsize * max(p.streams, 1)
    depth = 4 if step < 24576 else 3 if step <= 65536 else 2
    warps = _clamp(rows * block // 256, 1, warps)
    return _Tiling(rows, block, warps, depth=depth, programs=_PROCESSORS * together)


_PERSISTENT = _Rule(_persistent_suits, _persistent_tiling)


def _finishing_tiling(groups: int, cols: int) -> _Tiling:
    """For the run that combines `groups` rows of partial results. Its time is mostly latency."""
    rows = min(_power_of_two(groups), 512)
    block = min(max(8, 1024 // rows, _power_of_two(cols // 256)), 4096)
    return _Tiling(min(rows, 4096 // block), block, 16 if rows * block >= 4096 else 8)


def _split_suits(p: _Problem) -> bool:
    if p.scans:
        return p.tiles(8 if p.across else 1) < 100 and p.cols > (4096 if p.across else 32768)
    if p.across:
        return p.tiles(32) < 100 and p.cols > 1024
    return p.all_rows < (200 if p.aligned or p.peeling_costs else 128)


def _split_across(p: _Problem) -> tuple[_Tiling, int]:
    """The tile, and how many programs there should be."""
    if p.scans or p.column_reductions:
        rows, elements, programs = 64 if p.rereads else 128, 4096, 528
    else:
        rows, elements, programs = 32, (16384 if p.writes_rows else 8192) // p.itemsize, 1024
    rows = min(rows, _power_of_two(p.rows), max(32, _power_of_two(p.all_rows) // 2))
    return _Tiling(rows, elements // rows, 4), programs


def _split_in_one_wave(p: _Problem) -> _Tiling:
    """For sweeps that take many registers: 16 warps on each multiprocessor, which load ahead.

    A thread takes 16 elements at a time, or 8 of many buffers, so that they all fit. Each program
    that writes merges the parts of its rows again, so then the programs are few and large.
    """
    rows = min(64, _power_of_two(p.rows))
    tiles = p.tiles(rows)
    together = 1 if tiles == 1 or (p.rereads and tiles <= 33) else 2 if tiles == 2 else 4
    loads = max(p.streams + p.gathers, 1)
    elements = 8192 if loads <= 4 else 4096
    block, parts = elements // together // rows, _clamp(together * _PROCESSORS // tiles, 1, 128)
    return _Tiling(
        rows,
        block,
        16 // together,
        chunk=max(block, _cdiv(p.cols, 16 * parts) * 16),
        depth=_clamp(1 + 131072 // (elements * p.itemsize * loads), 1, 4),
        most_parts=128 if together == 1 else max(32, _power_of_two(parts)),
    )


def _split_tiling(p: _Problem) -> _Tiling:
    # The `recentre` rule has three partial results, and keeps two of them in each lane.
    takes_registers = p.streams + p.gathers > 1 or p.partials >= 3
    if p.across and takes_registers and not (p.scans or p.column_reductions):
        return _split_in_one_wave(p)
    if p.across:
        tiling, programs = _split_across(p)
    elif p.column_reductions:
        tiling, programs = _Tiling(1, min(_power_of_two(p.cols), 2048), 4, depth=3), 4096
    elif p.aligned and p.is_large and p.streams == 1 and not (p.writes_rows or p.scans):
        # One wave of programs that load ahead leaves few partial results to merge.
        warps = 8 if p.all_rows <= 32 else 4
        tiling = _Tiling(1, 1024 * warps // p.itemsize, warps, depth=4)
        programs = 16 // warps * _PROCESSORS
    else:
        is_heavy = p.aligned and p.writes_rows and p.is_large
        tiling, programs = _Tiling(1, min(8192 // p.itemsize, 4096 if is_heavy else 2048), 4), 4096
    # Each program that writes merges the partial results of its rows again, unless a run does.
    may_merge = p.across and p.rereads and not (p.scans or p.column_reductions)
    most = 8192 if may_merge else 1024 if p.rereads and not p.across else 4096
    parts = _clamp(programs // p.tiles(tiling.rows), 1, most // tiling.rows)
    return tiling._replace(
        chunk=max(1, _cdiv(p.cols, parts * tiling.block)) * tiling.block,
        programs=4 * _PROCESSORS if p.column_reductions else 0,
        merges=may_merge and parts * tiling.rows * p.partials > 4096,
    )


_SPLIT = _Rule(_split_suits, _split_tiling)


def _looped_across(p: _Problem) -> _Tiling:
    if p.writes_rows:
        rows, warps, block = 32, 8, 1024 // p.itemsize
    else:
        rows = 64 if p.itemsize < 4 and p.tiles(64) >= 256 else 32
        warps = _clamp(_power_of_two(768 // p.tiles(rows)), 1 if p.aligned else 2, 8)
        block = 32 * warps
    # Where few programs run at once, each keeps several loads in flight, through shared memory.
    is_starved = not p.writes_rows or p.tiles(rows) <= 256
    depth = (
        _clamp(98304 // (rows * block * p.itemsize * max(p.streams, 1)), 1, 4) if is_starved else 1
    )
    return _Tiling(min(rows, _power_of_two(p.rows)), block, warps, depth=depth)


def _looped_tiling(p: _Problem) -> _Tiling:
    if p.across:
        return _looped_across(p)
    if p.cols < 14336 or p.streams > 2:
        block, warps = 4096, 8
    elif p.has_gaps:
        block, warps = (8192, 8) if p.cols <= 65536 else (16384, 16)
    elif p.cols <= 24576 or not p.writes_rows:
        block, warps = 8192, 8 if p.writes_rows else 16
    elif p.cols * p.itemsize < 240_000 or p.streams > 1:
        block, warps = 16384, 16
    else:  # With one program on each multiprocessor, the rows in flight fit the L2 cache.
        block, warps = 32768, 32
    copies = p.peel > 1 and p.shared > 0 and p.elements >= (1 << 24 if p.shared > 1 else 1 << 26)
    return _Tiling(1, block, warps, 2 * p.peel, p.peel, copies=copies)


_LOOPED = _Rule(lambda p: True, _looped_tiling)


def _elementwise_tiling(p: _Problem) -> _Tiling:
    elements = 4096 // p.itemsize
    if p.crossed:
        elements = 4096
    elif p.elements <= 1 << 16:  # Small tiles spread the little work, and are quick to compile.
        elements = 256
    if p.across or p.crossed:
        rows = min(64, _power_of_two(p.rows))
        block = min(max(1, elements // rows), _power_of_two(p.cols))
        # A taller tile is another kernel to compile, which only a large problem repays.
        if p.elements > 1 << 22:
            rows = min(elements // block, _power_of_two(p.rows))
    else:
        block = min(elements, _power_of_two(p.cols))
        while p.rows > 1 and block > 128 and -p.cols % block > p.cols // 16:  # Pads too much.
            block //= 2
        rows = min(elements // block, _power_of_two(p.all_rows if p.wraps else p.rows))
    # A thread moves 16 bytes of the narrowest buffer at once, unless the rows are too short to gain.
    itemsize = p.itemsize if p.crossed or p.across or (p.wraps and block < 64) else p.narrowest
    return _Tiling(rows, block, 8 if itemsize >= 4 and p.is_large else 4, chunk=block)


_ELEMENTWISE = _Rule(lambda p: True, _elementwise_tiling)


#: Triton's limit on the elements of a block.
_LONGEST_VECTOR = 1 << 20


def _row_vector_tiling(p: _Problem) -> _Tiling:
    if p.cols > _LONGEST_VECTOR:
        raise ValueError(f"a row of {p.cols} elements is too long for the row-vector schedule")
    return _Tiling(1, _power_of_two(p.cols), 4)


_ROW_VECTOR = _Rule(lambda p: True, _row_vector_tiling)


def _scanning_tiling(p: _Problem) -> _Tiling:
    if p.across:
        rows = min(
            _clamp(_power_of_two(p.all_rows // 256), 32 // p.itemsize, 64), _power_of_two(p.rows)
        )
        block = min(_power_of_two(p.cols), 4096 // rows)
    else:
        block = min(_power_of_two(p.cols), 4096)
        rows = min(max(1024 // block, 1), _power_of_two(p.rows))
    is_starved = p.cols > 2 * block and p.tiles(rows) <= 8 * _PROCESSORS
    return _Tiling(rows, block, _clamp(rows * block // 512, 1, 8), depth=3 if is_starved else 1)


_SCANNING = _Rule(lambda p: True, _scanning_tiling)

_SCALAR = _Rule(lambda p: True, lambda p: _Tiling(128, 1, 4))
