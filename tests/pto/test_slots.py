"""Loops that go round the slots of a multi-buffer tile."""

import numpy as np
import pytest

import tilec

TILE = "!pto.tile_buf<vec, 1x1024xf32>"
WINDOW = "!pto.partition_tensor_view<1x1024xf32>"


def rows(count, slot="arith.remui %next, %count", lower=0, step=1, upper="%n"):
    """Doubles rows of `x` into `y`, and leaves the sum of their numbers in `sum`."""
    multi = f"!pto.multi_tile_buf<vec, 1x1024xf32, count={count}>"
    numbers = {"c0": 0, "c1": 1, "c12": 12, "width": 1024}
    numbers |= {"count": count, "lower": lower, "step": step}
    constants = "\n".join(f"%{k} = arith.constant {v} : index" for k, v in numbers.items())
    views = "\n".join(
        f"%{x}v = pto.make_tensor_view %{x}, shape = [%c12, %width], strides = [%width, %c1] "
        f": !pto.tensor_view<?x?xf32>\n%{x}m = pto.alloc_multi_tile : {multi}"
        for x in "xy"
    )
    windows = "\n".join(
        f"%{x}w = pto.partition_view %{x}v, offsets = [%i, %c0], sizes = [%c1, %width] "
        f": !pto.tensor_view<?x?xf32> -> {WINDOW}\n"
        f"%{x}t = pto.multi_tile_get %{x}m[%slot] : {multi} -> {TILE}"
        for x in "xy"
    )
    return f"""func.func @k(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>, %sum: !pto.ptr<i32>, %n: index) {{
      {constants}
      {views}
      %total = scf.for %i = %lower to {upper} step %step iter_args(%before = %c0) -> index {{
        %next = arith.addi %i, %c1 : index
        %slot = {slot} : index
        {windows}
        pto.tload ins(%xw : {WINDOW}) outs(%xt : {TILE})
        pto.tadd ins(%xt, %xt : {TILE}, {TILE}) outs(%yt : {TILE})
        pto.tstore ins(%yt : {TILE}) outs(%yw : {WINDOW})
        %after = arith.addi %before, %i : index
        scf.yield %after : index
      }}
      %narrow = arith.index_cast %total : index to i32
      pto.store_scalar %narrow, %sum[%c0] : !pto.ptr<i32>, i32
      return
    }}"""


def arguments(n):
    x = np.arange(12 * 1024, dtype="f4").reshape(12, 1024)
    return [x, np.zeros_like(x), np.zeros(1, "i4"), n]


@pytest.mark.parametrize("n", [0, 1, 7, 12])
@pytest.mark.parametrize(("count", "lower", "step"), [(2, 0, 1), (3, 1, 2), (4, 3, 2), (2, 0, 2)])
def test_every_trip_runs_once(count, lower, step, n):
    x, y, total, _ = tilec.run(rows(count, lower=lower, step=step), arguments(n), target="pto")
    wanted = np.zeros_like(x)
    wanted[lower:n:step] = 2 * x[lower:n:step]
    np.testing.assert_array_equal(y, wanted)
    assert total[0] == sum(range(lower, n, step))


@pytest.mark.parametrize("upper", ["%n", "%c12"])
@pytest.mark.parametrize("count", [2, 3])
def test_trips_overlap(count, upper):
    def cycles(**options):
        report = tilec.explain(rows(count, upper=upper, **options), "pto", args=arguments(12))
        return report["functions"][0]["cost"]["cycles"]

    assert cycles() < 0.8 * cycles(slot="arith.minui %i, %c1")
