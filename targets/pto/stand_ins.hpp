// The templates that stand_ins.py prints. A line `//: name` starts a section, in which CALL stands
// for the name of the library's call. A section whose name ends in `_of` is a helper: it is printed
// when a later section uses it. "The simulator" is pto-isa's CPU simulator, and "older simulators"
// are those of its earlier releases.

//: view_of
// The bytes at `data` as a row-major tile of any shape, which may reach past the end of UB.
template <int Rows, int Cols, class T> auto view_of(T* data, int rows, int cols) {
  Tile<TileType::Vec, T, Rows, Cols, BLayout::RowMajor, -1, -1> view(rows, cols);
  view.data() = data;
  return view;
}

//: element_of
template <class T> auto& element_of(T& tile, int row, int col) {
  return tile.data()[row * T::Cols + col];
}

//: row_of
template <class T> auto row_of(T& tile, int row) {
  return view_of<1, T::Cols>(&element_of(tile, row, 0), 1, tile.GetValidCol());
}

//: rows_of
// Calls `call` with each row's number, and that row of each tile. The rows all have one type.
template <class F, class D, class... S> void rows_of(F call, D& dst, S&... src) {
  constexpr int width = std::max({D::Cols, S::Cols...}), rows = 1;
  for (int row = 0, cols = dst.GetValidCol(); row < dst.GetValidRow(); ++row)
    [&](auto... line) { call(row, line...); }(
        view_of<rows, width>(&element_of(dst, row, 0), rows, cols),
        view_of<rows, width>(&element_of(src, row, 0), rows, cols)...);
}

//: elements_of
template <class T, class F> void elements_of(T& tile, F call) {
  for (int row = 0; row < tile.GetValidRow(); ++row)
    for (int col = 0; col < tile.GetValidCol(); ++col) call(row, col);
}

//: power_of
template <class T> T power_of(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    uint32_t power = exponent >= 0 || base == 1 || int64_t{base} == -1;
    for (uint32_t square = base, bits = exponent; bits; bits >>= 1, square *= square)
      if (bits & 1) power *= square;
    return power;
  } else {
    return static_cast<T>(__builtin_powf(base, exponent));
  }
}

//: elementwise
// Runs CALL row by row, because older simulators want tiles of one type.
template <auto... How, class... T> void CALL(T&... tiles) {
  rows_of([](int, auto&... line) { pto::CALL<How...>(line...); }, tiles...);
}

//: with_tmp
// Runs CALL row by row, because older simulators want tiles of one type.
template <auto... How, class D, class A, class B, class T> void CALL(D& dst, A& a, B& b, T& tmp) {
  rows_of([&](int, auto&... line) { pto::CALL<How...>(line..., tmp); }, dst, a, b);
}

//: without_tmp
// Runs CALL row by row, because older simulators want tiles of one type, and take no tmp.
template <auto... How, class D, class S, class... T> void CALL(D& dst, S& src, T&...) {
  rows_of([](int, auto&... line) { pto::CALL<How...>(line...); }, dst, src);
}

//: select
// Selects row by row. The simulator does not start each row at that row of the mask, and older
// simulators want tiles of one type.
template <class D, class M, class A, class B, class T>
void CALL(D& dst, M& mask, A& a, B& b, T& tmp) {
  auto select = [&](int row, auto& line, auto&... choices) {
    auto bits = row_of(mask, row);
    pto::CALL(line, bits, choices..., tmp);
  };
  rows_of(select, dst, a, b);
}

//: with_scalar
// Passes dst as the tmp, because the simulator wants one of that type, and leaves it untouched.
template <class D, class S, class T> void CALL(D& dst, S& src, typename D::DType scalar, T&) {
  pto::CALL(dst, src, scalar, dst);
}

//: row_sum
// Retypes the source, because the simulator wants both tiles to have equally many rows.
template <class D, class S, class T> void CALL(D& dst, S& src, T&) {
  auto view = view_of<D::Rows, S::Cols>(src.data(), src.GetValidRow(), src.GetValidCol());
  pto::CALL(dst, view, src);
}

//: column_reduction
// Retypes the result, because the simulator wants both tiles to have equally many columns.
template <class D, class S, class... T> void CALL(D& dst, S& src, T&&...) {
  auto view = view_of<D::Rows, S::Cols>(dst.data(), dst.GetValidRow(), dst.GetValidCol());
  pto::CALL(view, src);
}

//: load
// The simulator's CALL first clears the whole tile, even the gaps between a subview's rows.
template <class D, class G> void CALL(D& dst, G& src) {
  if constexpr (D::isRowMajor && D::SFractal == SLayout::NoneBox) {
    auto* own = dst.data();
    auto* staged = dst.data() = new typename D::DType[D::Rows * D::Cols];
    pto::CALL(dst, src);
    size_t bytes = (dst.GetValidCol() * sizeof(*own) + 31) / 32 * 32;
    for (int row = 0; row < dst.GetValidRow(); ++row)
      __builtin_memcpy(own + row * D::Cols, staged + row * D::Cols, bytes);
    dst.data() = own;
    delete[] staged;
  } else {
    pto::CALL(dst, src);
  }
}

//: count_up
// Drops the tmp, which older simulators do not take.
template <class D, class T, int Down> void CALL(D& dst, T start) { pto::CALL<D, T, Down>(dst, start); }
template <class D, class Tmp, class T, int Down> void CALL(D& dst, T start, Tmp&) {
  pto::CALL<D, T, Down>(dst, start);
}

//: convert
// The simulator's CALL does not round from f32 to f32, and older simulators take no tmp.
template <class D, class S> void CALL(D& dst, S& src, RoundMode mode, SaturationMode saturation) {
  if constexpr (std::is_same_v<typename D::DType, float> && std::is_same_v<typename S::DType, float>)
    if (mode != RoundMode::CAST_ODD)
      return elements_of(dst, [&](int row, int col) {
        float x = element_of(src, row, col);
        element_of(dst, row, col) = mode == RoundMode::CAST_ROUND   ? __builtin_roundf(x)
                                    : mode == RoundMode::CAST_FLOOR ? __builtin_floorf(x)
                                    : mode == RoundMode::CAST_CEIL  ? __builtin_ceilf(x)
                                    : mode == RoundMode::CAST_TRUNC ? __builtin_truncf(x)
                                                                    : __builtin_rintf(x);
      });
  pto::CALL(dst, src, mode, saturation);
}
template <class D, class S, class T>
void CALL(D& dst, S& src, T&, RoundMode mode, SaturationMode saturation) {
  (CALL)(dst, src, mode, saturation);
}

//: tscatter
// The simulator's CALL does not clear dst, and older simulators read each index as a row number.
template <class D, class S, class I> void CALL(D& dst, S& src, I& indices) {
  __builtin_memset(dst.data(), 0, D::Rows * D::Cols * sizeof(typename D::DType));
  elements_of(indices, [&](int row, int col) {
    dst.data()[element_of(indices, row, col)] = element_of(src, row, col);
  });
}
template <auto... How, class D, class S> void CALL(D& dst, S& src) { pto::CALL<How...>(dst, src); }

//: power
// Older simulators lack CALL.
template <auto... How, class D, class S, class E, class T>
void CALL(D& dst, S& base, E&& exponent, T& tmp) {
#if __has_include(<pto/cpu/TPow.hpp>)
  pto::CALL<How...>(dst, base, exponent, tmp);
#else
  elements_of(dst, [&](int row, int col) {
    auto x = element_of(base, row, col);
    if constexpr (requires { exponent.data(); })
      element_of(dst, row, col) = power_of(x, element_of(exponent, row, col));
    else
      element_of(dst, row, col) = power_of<decltype(x)>(x, exponent);
  });
#endif
}

//: tcmp
// Older simulators write a whole element for each result, and not a bit.
template <class D, class A, class B> void CALL(D& dst, A& a, B& b, CmpMode mode) {
#if __has_include(<pto/cpu/TCmp.h>)
  pto::CALL(dst, a, b, mode);
#else
  constexpr int width = 8 * sizeof(typename D::DType);
  elements_of(a, [&](int row, int col) {
    auto x = element_of(a, row, col), y = element_of(b, row, col);
    uint32_t holds = mode == CmpMode::EQ ? x == y : mode == CmpMode::NE ? x != y
                   : mode == CmpMode::LT ? x < y  : mode == CmpMode::LE ? x <= y
                   : mode == CmpMode::GT ? x > y  : x >= y;
    auto& word = element_of(dst, row, col / width);
    word = (col % width ? word : 0) | holds << col % width;
  });
#endif
}

//: compare_with_scalar
// Older simulators pack the rows of the mask together.
template <class D, class S> void CALL(D& dst, S& src, typename S::DType scalar, CmpMode mode) {
  for (int row = 0; row < src.GetValidRow(); ++row) {
    auto bits = row_of(dst, row);
    auto line = row_of(src, row);
    pto::CALL(bits, line, scalar, mode);
  }
}

//: tsels
// In older simulators CALL is another instruction.
template <class D, class M, class S, class T>
void CALL(D& dst, M& mask, S& src, T& tmp, typename D::DType scalar) {
#if __has_include(<pto/cpu/TCmp.h>)
  pto::CALL(dst, mask, src, tmp, scalar);
#else
  constexpr int width = 8 * sizeof(typename M::DType);
  elements_of(dst, [&](int row, int col) {
    bool is_set = element_of(mask, row, col / width) >> col % width & 1;
    element_of(dst, row, col) = is_set ? element_of(src, row, col) : scalar;
  });
#endif
}
