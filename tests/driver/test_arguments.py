"""What `tilec run` takes as arguments, and what it saves."""

import io

import ml_dtypes
import numpy as np
import pytest

import tilec
from support import EXAMPLES
from support.commands import command
from tilec.driver import npy

DOUBLE = """func.func @double(%x: memref<?x4xbf16>, %n: i8) {
  %v = mem.load %x : memref<?x4xbf16> -> tensor<?x4xbf16>
  mem.atomic_add %v, %x : tensor<?x4xbf16>, memref<?x4xbf16>
  return
}"""
X = np.arange(8).reshape(2, 4).astype(ml_dtypes.bfloat16)


@pytest.mark.parametrize("suffix", ["npy", "bin"])
def test_a_buffer_is_saved_as_it_came_and_the_input_is_kept(suffix, tmp_path):
    given = tmp_path / f"x.{suffix}"
    np.save(given, X) if suffix == "npy" else X.tofile(given)
    before = given.read_bytes()
    done = command(
        "tilec",
        "run",
        f"--arg={given}",
        "--arg=-3",
        "--save",
        tmp_path / "out",
        stdin=DOUBLE.encode(),
    )
    assert done.returncode == 0, done.stderr
    saved = tmp_path / "out" / f"arg0.{suffix}"
    raw = np.load(saved) if suffix == "npy" else np.fromfile(saved, np.uint16)
    assert raw.view(ml_dtypes.bfloat16).reshape(2, 4).tolist() == (X * 2).tolist()
    assert given.read_bytes() == before


def test_saving_never_overwrites_an_input(tmp_path):
    np.save(given := tmp_path / "arg0.npy", X)
    before = given.read_bytes()
    done = command(
        "tilec", "run", f"--arg={given}", "--arg=0", "--save", tmp_path, stdin=DOUBLE.encode()
    )
    assert done.returncode == 1
    assert "would overwrite the input" in done.stderr
    assert given.read_bytes() == before


def test_arrays_of_any_layout_are_copied():
    x = np.asfortranarray(X)
    assert tilec.run(DOUBLE, [x, 0])[0].tolist() == (X * 2).tolist()
    assert x.tolist() == X.tolist()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([X], "@double takes 2 arguments, but got 1"),
        ([X.astype(np.float32), 0], "needs elements of dtype bfloat16, not float32"),
        ([X.reshape(4, 2), 0], r"cannot take an array of shape \(4, 2\)"),
        (["rand", 0], "has no static shape"),
        (["rand:2,4", 0], "needs a shape such as 8x256"),
        (["zeros:99999999999x4", 0], "past the limit of 2 GiB"),
        (["absent.npy", 0], "cannot be read from 'absent.npy'"),
        ([X, "1.5"], "needs an integer, not '1.5'"),
        ([[[1], [2, 3]], 0], "needs an array of bf16"),
        ([X, 300], "cannot hold 300"),
    ],
)
def test_a_bad_argument_is_named(args, message):
    with pytest.raises(tilec.CompileError, match=message):
        tilec.run(DOUBLE, args)


def test_a_pickled_or_cut_file_is_refused(tmp_path):
    np.save(pickled := tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    np.save(cut := tmp_path / "cut.npy", X)
    cut.write_bytes(cut.read_bytes()[:-4])
    for path in (pickled, cut):
        with pytest.raises(tilec.CompileError, match="as an array of numbers"):
            tilec.run(DOUBLE, [path, 0])


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<u2', (",
        "-" * 9000 + "1",
        "{'descr': (), 'fortran_order': False, 'shape': (2, 4)}",
        "{'descr': '<u3', 'fortran_order': False, 'shape': (2, 4)}",
        "{'descr': '<u2', 'fortran_order': False, 'shape': (-2, 4)}",
        "{'descr': '<u2', 'fortran_order': False, 'shape': (4294967296, 4294967296)}",
        "{'descr': '<u2', 'fortran_order': False, 'shape': (100000000, 4)}",
    ],
    ids=range(7),
)
def test_a_damaged_header_is_refused(header, tmp_path):
    start = b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little")
    (path := tmp_path / "x.npy").write_bytes(start + header.encode() + bytes(16))
    with pytest.raises(tilec.CompileError, match=r"argument 0 .* as an array of numbers"):
        tilec.run(DOUBLE, [path, 0])


@pytest.mark.parametrize(
    ("type", "array"),
    [
        ("2x4xf8E5M2", X.astype(ml_dtypes.float8_e5m2)),
        ("2x4xf8E4M3FN", X.astype(ml_dtypes.float8_e4m3fn)),
        ("2x4xf32", np.asfortranarray(X.astype(">f4"))),
        ("2x4xi1", X > 2),
        ("0x4xi8", np.zeros((0, 4), np.int8)),
        ("f16", np.array(1.5, np.float16)),
    ],
    ids=range(6),
)
def test_what_numpy_saves_is_read_and_what_is_saved_numpy_reads(type, array, tmp_path):
    np.save(path := tmp_path / "x.npy", array)
    (read,) = tilec.run(f"func.func @f(%x: memref<{type}>) {{ return }}", [path])
    assert (read.shape, read.tolist()) == (array.shape, array.tolist())
    assert np.load(io.BytesIO(npy.encode(read))).view(read.dtype).tolist() == array.tolist()


def test_made_up_shapes_agree_where_the_ops_need_it_and_follow_the_seed():
    first, again, other = (tilec.run(EXAMPLES / "layernorm.mlir", seed=seed) for seed in (1, 1, 2))
    assert [np.shape(each) for each in first] == [(13, 781), (781,), (781,), (13, 781), (13,), ()]
    np.testing.assert_allclose(first[4], first[0].mean(axis=1), atol=1e-6)
    assert (first[0] == again[0]).all()
    assert (first[0] != other[0]).any()
