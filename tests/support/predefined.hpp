// What Huawei's compiler predefines, as far as a syntax check of pto-isa's templates needs it.
// The intrinsics and their constants are declared from the list in intrinsics.txt.
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <tuple>
#include <limits>
#include <algorithm>
#define __global__
#define __aicore__
#define __gm__
#define __ubuf__ __attribute__((address_space(6)))
#define __cbuf__ __attribute__((address_space(2)))
#define __ca__ __attribute__((address_space(3)))
#define __cb__ __attribute__((address_space(4)))
#define __cc__ __attribute__((address_space(5)))
#define __fbuf__ __attribute__((address_space(7)))
#define __biasbuf__ __attribute__((address_space(8)))
#define __tf__
#define __in__
#define __out__
#define __simt_vf__
#define __simd_vf__
#define __simt_callee__
#define __simd_callee__
#define LAUNCH_BOUND(n)
#define __VEC_SCOPE__
#define __cce_get_tile_ptr(x) (x)
using half = _Float16; using float16_t = half; using float32_t = float; using bfloat16_t = __bf16;
#define BYTE(T) enum class T : uint8_t {};
BYTE(float8_e4m3_t) BYTE(float8_e5m2_t) BYTE(hifloat8_t) BYTE(float8_e8m0_t) BYTE(float4_e1m2x2_t) BYTE(float4_e2m1x2_t) BYTE(int4x2_t)
#define REG(T) struct alignas(32) vector_##T { char bytes[256]; template <class U> explicit operator U() const; };
REG(f32) REG(f16) REG(bf16) REG(u8) REG(s8) REG(u16) REG(s16) REG(u32) REG(s32) REG(u64) REG(s64) REG(bool) REG(align) REG(address)
REG(f8e4m3) REG(f8e5m2) REG(hif8) REG(f8e8m0) REG(f4e1m2x2) REG(f4e2m1x2) REG(s4x2)
enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10 };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
enum QuantMode_t { NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8, QF322HIF8_PRE, VQF322HIF8_PRE, QF322F16_PRE, VQF322F16_PRE,
  QF322BF16_PRE, VQF322BF16_PRE, QF322FP8_PRE, VQF322FP8_PRE, QF322F32_PRE, VQF322F32_PRE, QS322BF16_PRE, VQS322BF16_PRE, SHIFTS322S16, VSHIFTS322S16 };
struct Any { template <class T> constexpr operator T() const { return T(); } };
uint32_t get_block_idx(); int64_t get_block_num(), get_subblockid(), get_subblockdim(), get_ctrl();
uint64_t sbitset0(uint64_t, int), sbitset1(uint64_t, int);
#define INTRINSIC(name) template <class... A> Any name(A&&...);
#define CONSTANT(name) constexpr std::integral_constant<int, __COUNTER__> name{};
#define ROUNDING(m) namespace __cce_simd { struct Round##m##Type {}; } constexpr __cce_simd::Round##m##Type ROUND_##m{};
ROUNDING(R) ROUNDING(A) ROUNDING(F) ROUNDING(C) ROUNDING(Z) ROUNDING(O) ROUNDING(H)
using namespace __cce_simd;
constexpr int CCE_VL = 256, VECTOR_REG_WIDTH = 256, ELE_CNT_B8 = 256, ELE_CNT_B16 = 128, ELE_CNT_B32 = 64;
enum atomic_type_t { ATOMIC_NONE, ATOMIC_F32, ATOMIC_F16, ATOMIC_S16, ATOMIC_S32, ATOMIC_S8, ATOMIC_BF16 };
enum class Spr { SPR_AR_VALUE }; enum class Dist { DIST_NORM, DIST_US, DIST_DS };
enum class DistVST { DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_ONEPT_B8, DIST_ONEPT_B16, DIST_ONEPT_B32 };
namespace __cce_scalar { enum addr_cal_mode_t { inc, dec }; }
using namespace __cce_scalar;
namespace cce {
struct dim3 { uint32_t x, y, z; };
template <auto Kernel, class... A> void async_invoke(dim3, A&&... arguments) { Kernel(arguments...); }
void printf(const char*, ...);
}
extern cce::dim3 threadIdx;
template <class T> void st_atomic(T, T*);
enum pad_t { PAD_NONE };
enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum dcci_dst_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
template <class A, class B> constexpr A min(A a, B b) { return a < b ? a : b; }
template <class A, class B> constexpr A max(A a, B b) { return a < b ? b : a; }
