// Kernels that each load one part of the chip, and accesses that show how Nsight Compute counts.
#include <array>
#include <utility>

#include "ptx.cuh"

#define KERNEL extern "C" __global__ void
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

// A value that no buffer holds. A store that depends on it never runs, but keeps its inputs alive.
constexpr unsigned never = 0x5b;

__device__ unsigned fold(uint8_t v) { return v; }
__device__ unsigned fold(unsigned v) { return v; }
__device__ unsigned fold(uint4 v) { return v.x ^ v.y ^ v.z ^ v.w; }

KERNEL empty() {}

template <class T>
__global__ void read_stream(unsigned* out, const T* in) {
  if (fold(in[THREAD]) == never) *out = 1;
}

template <class T>
__global__ void write_stream(T* out) {
  out[THREAD] = T{1};
}

template <class T>
__global__ void copy_stream(T* out, const T* in) {
  out[THREAD] = in[THREAD];
}

#define STREAMS(T)                                           \
  template __global__ void read_stream(unsigned*, const T*); \
  template __global__ void write_stream(T*);                 \
  template __global__ void copy_stream(T*, const T*)
STREAMS(uint8_t);
STREAMS(unsigned);
STREAMS(uint4);

KERNEL read_strided(unsigned* out, const unsigned* in, unsigned stride) {
  if (in[THREAD * stride] == never) *out = 1;
}

KERNEL write_strided(unsigned* out, unsigned stride) { out[THREAD * stride] = 1; }

#define LOAD(pointer) (PastL1 ? __ldcg(pointer) : *(pointer))

// Each block sweeps the array, from a start of its own.
template <class T, bool PastL1>
__global__ void reread(unsigned* out, const T* in, unsigned mask, int rounds) {
  unsigned sum = 0, at = blockIdx.x * rounds * blockDim.x + threadIdx.x;
#pragma unroll 8
  for (int r = 0; r < rounds; ++r, at += blockDim.x) sum += fold(LOAD(in + (at & mask)));
  out[THREAD] = sum;
}
template __global__ void reread<unsigned, false>(unsigned*, const unsigned*, unsigned, int);
template __global__ void reread<unsigned, true>(unsigned*, const unsigned*, unsigned, int);
template __global__ void reread<uint4, false>(unsigned*, const uint4*, unsigned, int);
template __global__ void reread<uint4, true>(unsigned*, const uint4*, unsigned, int);

// The array holds zeros, so each load waits for the one before and still goes where `step` says.
template <bool PastL1>
__global__ void load_chain(unsigned* out, const unsigned* in, unsigned mask, unsigned step, int rounds) {
  unsigned at = blockIdx.x * rounds * step + threadIdx.x;
#pragma unroll 1
  for (int r = 0; r < rounds; ++r) at += step + LOAD(in + (at & mask));
  out[THREAD] = at;
}
template __global__ void load_chain<false>(unsigned*, const unsigned*, unsigned, unsigned, int);
template __global__ void load_chain<true>(unsigned*, const unsigned*, unsigned, unsigned, int);

template <class T>
__global__ void atomic_all_lanes(T* out, unsigned mask) {
  atomicAdd(out + (THREAD & mask), T(threadIdx.x));
}

template <class T>
__global__ void atomic_one_lane(T* out, unsigned mask) {
  if (threadIdx.x % 32 == 0) atomicAdd(out + (THREAD / 32 & mask), T(threadIdx.x));
}

template <class T>
__global__ void atomic_shared(T* out, unsigned mask, int rounds) {
  __shared__ T sums[256];
  sums[threadIdx.x] = 0;
  __syncthreads();
  for (int r = 0; r < rounds; ++r) atomicAdd(sums + (threadIdx.x & mask), T(threadIdx.x + r));
  __syncthreads();
  out[THREAD] = sums[threadIdx.x];
}

#define ATOMICS(T)                                         \
  template __global__ void atomic_all_lanes(T*, unsigned); \
  template __global__ void atomic_one_lane(T*, unsigned);  \
  template __global__ void atomic_shared(T*, unsigned, int)
ATOMICS(int);
ATOMICS(float);

// With a `spread` of 1, the lanes of a warp use different elements.
template <int Size>
__global__ void local_traffic(unsigned* out, unsigned step, unsigned spread, int rounds) {
  unsigned own[Size], at = threadIdx.x * spread;
  for (int j = 0; j < Size; ++j) own[j] = j;
#pragma unroll 4
  for (int r = 0; r < rounds; ++r, at += step) own[at % Size] += r;
  out[THREAD] = own[at % Size];
}
template __global__ void local_traffic<8>(unsigned*, unsigned, unsigned, int);
template __global__ void local_traffic<64>(unsigned*, unsigned, unsigned, int);

// Eight independent chains, so that the unit limits and not its latency.
#define THROUGHPUT(name, T, step)                                 \
  KERNEL name(T* out, int rounds) {                               \
    T v[8];                                                       \
    for (int j = 0; j < 8; ++j) v[j] = out[THREAD] + j;           \
    _Pragma("unroll 4") for (int r = 0; r < rounds; ++r) {        \
      _Pragma("unroll") for (T & x : v) step;                     \
    }                                                             \
    out[THREAD] = v[0] + v[1] + v[2] + v[3] + v[4] + v[5] + v[6] + v[7]; \
  }
THROUGHPUT(loop_ffma, float, x = x * x + 0.1f)
THROUGHPUT(loop_imad, int, x = x * x + 3)
THROUGHPUT(loop_prmt, int, x = __byte_perm(x, r, x))
THROUGHPUT(loop_dfma, double, x = x * x + 0.1)
THROUGHPUT(loop_f2f, double, x = double(__int_as_float(__double2hiint(x))))
THROUGHPUT(loop_mufu, float, asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)))
THROUGHPUT(loop_i2f, int, x = __float_as_int(__int2float_ru(x)))
THROUGHPUT(loop_i2fp, int, x = __float_as_int(float(x)))
THROUGHPUT(loop_shfl, int, x = __shfl_xor_sync(~0u, x, 1))
THROUGHPUT(loop_barrier, int, __syncthreads())

KERNEL loop_mma(float* out, int rounds) {
  float acc[4][4] = {};
  uint32_t a[4] = {threadIdx.x, 1, 2, 3};
#pragma unroll 4
  for (int r = 0; r < rounds; ++r)
    for (int j = 0; j < 4; ++j) MMA_16816(acc[j], a, threadIdx.x, j);
  out[THREAD] = acc[0][0] + acc[1][1] + acc[2][2] + acc[3][3];
}

enum Operation {
  lds8, lds32, lds64, lds128, sts8, sts32, sts64, sts128, ldsm1, ldsm2, ldsm4, stsm1, stsm2, stsm4, atoms32,
  ldgsts4_to, ldgsts8_to, ldgsts16_to, bypass16_to, ldgsts4_from, ldgsts8_from, ldgsts16_from, bypass16_from,
  ldg8, ldg32, ldg64, ldg128, stg8, stg32, stg64, stg128, red32, atomg32,
};

// Accesses element `i`, of the operation's own size. A copy takes `i` on the side that its name says, and the
// lane's number on the other. This is a macro so that each pattern keeps its own line.
#define ON(operation, bytes, text)                                                       \
  if constexpr (Op == operation) {                                                       \
    asm volatile("{.reg .b32 s, t; .reg .b64 g, h; mad.lo.u32 s, %4, " #bytes ", %6;"    \
                 "mad.lo.u32 t, %5, " #bytes ", %6; mad.wide.u32 g, %4, " #bytes ", %7;" \
                 "mad.wide.u32 h, %5, " #bytes ", %7;" text ";}"                         \
                 : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w)                            \
                 : "r"(i), "r"(l), "r"(shared), "l"(global)                              \
                 : "memory");                                                            \
  }
#define FOUR "{%0, %1, %2, %3}"
#define ACCESS(index)                                                        \
  {                                                                          \
    unsigned i = index;                                                      \
    ON(lds8, 1, "ld.volatile.shared.u8 %0, [s]")                             \
    ON(lds32, 4, "ld.volatile.shared.u32 %0, [s]")                           \
    ON(lds64, 8, "ld.volatile.shared.v2.u32 {%0, %1}, [s]")                  \
    ON(lds128, 16, "ld.volatile.shared.v4.u32 " FOUR ", [s]")                \
    ON(sts8, 1, "st.volatile.shared.u8 [s], %0")                             \
    ON(sts32, 4, "st.volatile.shared.u32 [s], %0")                           \
    ON(sts64, 8, "st.volatile.shared.v2.u32 [s], {%0, %1}")                  \
    ON(sts128, 16, "st.volatile.shared.v4.u32 [s], " FOUR)                   \
    ON(ldsm1, 16, "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [s]")      \
    ON(ldsm2, 16, "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [s]")  \
    ON(ldsm4, 16, "ldmatrix.sync.aligned.m8n8.x4.shared.b16 " FOUR ", [s]")  \
    ON(stsm1, 16, "stmatrix.sync.aligned.m8n8.x1.shared.b16 [s], {%0}")      \
    ON(stsm2, 16, "stmatrix.sync.aligned.m8n8.x2.shared.b16 [s], {%0, %1}")  \
    ON(stsm4, 16, "stmatrix.sync.aligned.m8n8.x4.shared.b16 [s], " FOUR)     \
    ON(atoms32, 4, "atom.shared.add.u32 %0, [s], %1")                        \
    ON(ldgsts4_to, 4, "cp.async.ca.shared.global [s], [h], 4")               \
    ON(ldgsts8_to, 8, "cp.async.ca.shared.global [s], [h], 8")               \
    ON(ldgsts16_to, 16, "cp.async.ca.shared.global [s], [h], 16")            \
    ON(bypass16_to, 16, "cp.async.cg.shared.global [s], [h], 16")            \
    ON(ldgsts4_from, 4, "cp.async.ca.shared.global [t], [g], 4")             \
    ON(ldgsts8_from, 8, "cp.async.ca.shared.global [t], [g], 8")             \
    ON(ldgsts16_from, 16, "cp.async.ca.shared.global [t], [g], 16")          \
    ON(bypass16_from, 16, "cp.async.cg.shared.global [t], [g], 16")          \
    ON(ldg8, 1, "ld.global.u8 %0, [g]")                                      \
    ON(ldg32, 4, "ld.global.u32 %0, [g]")                                    \
    ON(ldg64, 8, "ld.global.v2.u32 {%0, %1}, [g]")                           \
    ON(ldg128, 16, "ld.global.v4.u32 " FOUR ", [g]")                         \
    ON(stg8, 1, "st.global.u8 [g], %0")                                      \
    ON(stg32, 4, "st.global.u32 [g], %0")                                    \
    ON(stg64, 8, "st.global.v2.u32 [g], {%0, %1}")                           \
    ON(stg128, 16, "st.global.v4.u32 [g], " FOUR)                            \
    ON(red32, 4, "red.global.add.f32 [g], %0")                               \
    ON(atomg32, 4, "atom.global.exch.b32 %0, [g], %1")                       \
    sum += fold(v);                                                          \
  }
// The barrier keeps ptxas from merging two accesses. Matrix accesses need the whole warp.
#define ALL(index) ACCESS(index) __syncthreads()
#define SOME(active, index)                 \
  if constexpr (Op < ldsm1 || Op > stsm4) { \
    if (active) ACCESS(index)               \
    __syncthreads();                        \
  }

// One warp runs each pattern once. `l` is the lane.
template <Operation Op>
__global__ void patterns(unsigned* out, uint4* global) {
  extern __shared__ uint4 room[];
  unsigned l = threadIdx.x, shared = SHARED_ADDRESS(room), sum = 0;
  uint4 v = {l, l + 1, l + 2, l + 3};
  ALL(l);
  ALL(l + 1);
  ALL(31 - l);
  ALL(l ^ 1);
  ALL(l * 13 % 32);
  ALL(0);
  ALL(l / 2);
  ALL(l / 4);
  ALL(l / 8);
  ALL(l / 16);
  ALL(l % 2);
  ALL(l % 4);
  ALL(l % 8);
  ALL(l % 16);
  ALL(l / 4 * 2 + l % 2);
  ALL(l / 8 * 4 + l % 4);
  ALL(l / 16 * 8 + l % 8);
  ALL((l + 1) / 2);
  ALL(l / 3);
  ALL(l < 16 ? l / 2 : l);
  ALL(l < 16 ? l / 2 : l / 4 * 2 + l % 2);
  ALL(l == 31 ? 16 : l / 2);
  ALL(l * 2);
  ALL(l * 3);
  ALL(l * 4);
  ALL(l * 8);
  ALL(l * 16);
  ALL(l * 32);
  ALL(l * 33);
  ALL(l / 2 * 2);
  ALL(l / 2 * 8);
  ALL(l / 2 * 32);
  ALL(l / 4 * 32);
  ALL(l / 8 * 32);
  ALL(l / 16 * 32);
  ALL(l % 2 * 32);
  ALL(l % 8 * 32);
  ALL(l / 8 * 32 + l % 8);
  ALL(l / 4 * 32 + l % 4);
  ALL(l / 16 * 33 + l % 16);
  ALL(l % 8 * 8 + l / 8);
  ALL(l % 16 * 8 + (l / 16 ^ l % 8));
  SOME(l == 0, l);
  SOME(l < 2, l * 32);
  SOME(l < 8, l);
  SOME(l < 16, l);
  SOME(l < 20, l);
  SOME(l >= 16, l);
  SOME(l >= 3 && l < 11, l);
  SOME(l % 2 == 0, l);
  SOME(l % 2 == 0, l / 2);
  SOME(l % 4 < 2, l);
  SOME(l % 4 == 0, l / 4);
  SOME(l % 8 == 0, l);
  SOME(l % 16 < 8, l);
  SOME(l < 16, 0);
  SOME(l < 16, l * 2);
  SOME(l < 16, l * 32);
  CP_ASYNC_COMMIT();
  CP_ASYNC_WAIT(0);
  out[l] = sum;
}

template <int... Ops>
constexpr auto every_pattern(std::integer_sequence<int, Ops...>) {
  return std::array{patterns<Operation(Ops)>...};
}
auto instances = every_pattern(std::make_integer_sequence<int, atomg32 + 1>());

template <Operation Op>
__global__ void access_loop(unsigned* out, uint4* global, unsigned stride, int rounds) {
  extern __shared__ uint4 room[];
  unsigned l = threadIdx.x % 32, shared = SHARED_ADDRESS(room), sum = 0;
  uint4 v = {l, l + 1, l + 2, l + 3};
#pragma unroll 8
  for (int r = 0; r < rounds; ++r) ACCESS(l * stride + r % 16 * 32)
  out[THREAD] = sum;
}
template __global__ void access_loop<lds32>(unsigned*, uint4*, unsigned, int);
template __global__ void access_loop<lds128>(unsigned*, uint4*, unsigned, int);
template __global__ void access_loop<sts32>(unsigned*, uint4*, unsigned, int);
template __global__ void access_loop<ldg32>(unsigned*, uint4*, unsigned, int);
