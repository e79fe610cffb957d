// Kernels built on CUB, cooperative groups, libcu++, wmma and the math library. SEED varies their shapes.
// PART, from 0 to 3, picks a share of them, so that they compile side by side.
#include "kernels.cuh"

__host__ __device__ constexpr int pick(int salt, int low, int count) {
  return low + (SEED * 2654435761u + salt * 40503u >> 7) % count;
}
#define TWO(name, low, count) \
  KERNEL(name##_a, name<pick(__LINE__, low, count)>) KERNEL(name##_b, name<pick(__LINE__ + 999, low, count)>)
#define TILES(tile, size) for (int tile = blockIdx.x * (size); tile + (size) <= n; tile += gridDim.x * (size))

#if PART == 0
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

BODY(radix_sort) {
  using Sort = cub::BlockRadixSort<unsigned, 256, N, unsigned>;
  __shared__ typename Sort::TempStorage storage;
  TILES(tile, 256 * N) {
    unsigned keys[N], values[N];
    cub::LoadDirectStriped<256>(threadIdx.x, in + tile, keys);
    UNROLLED(i, N) values[i] = keys[i] * 7 + i;
    Sort(storage).SortBlockedToStriped(keys, values, 0, 20);
    UNROLLED(i, N) out[tile + i * 256 + threadIdx.x] = keys[i] ^ values[i];
    __syncthreads();
  }
}
TWO(radix_sort, 2, 8)

BODY(merge_sort) {
  using Sort = cub::BlockMergeSort<float, 256, N>;
  __shared__ typename Sort::TempStorage storage;
  TILES(tile, 256 * N) {
    float keys[N];
    UNROLLED(i, N) keys[i] = real(in[tile + threadIdx.x * N + i]);
    Sort(storage).Sort(keys, [](float a, float b) { return a < b; });
    UNROLLED(i, N) out[tile + threadIdx.x * N + i] = bits(keys[i]);
    __syncthreads();
  }
}
TWO(merge_sort, 2, 8)

BODY(block_scan) {
  using Load = cub::BlockLoad<unsigned, 256, N, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<double, 256>;
  __shared__ typename Load::TempStorage loading;
  __shared__ typename Scan::TempStorage scanning;
  TILES(tile, 256 * N) {
    unsigned words[N];
    double sums[N];
    Load(loading).Load(in + tile, words);
    UNROLLED(i, N) sums[i] = real(words[i]);
    Scan(scanning).InclusiveSum(sums, sums);
    UNROLLED(i, N) out[tile + threadIdx.x * N + i] = bits(sums[i]);
    __syncthreads();
  }
}
TWO(block_scan, 2, 10)

BODY(block_reduce) {
  using Reduce = cub::BlockReduce<float, 256, N % 2 ? cub::BLOCK_REDUCE_RAKING : cub::BLOCK_REDUCE_WARP_REDUCTIONS>;
  __shared__ typename Reduce::TempStorage storage;
  __shared__ float total;
  TILES(tile, 256 * N) {
    float values[N];
    UNROLLED(i, N) values[i] = __expf(real(in[tile + i * 256 + threadIdx.x]));
    const float sum = Reduce(storage).Sum(values);
    if (threadIdx.x == 0) total = sum;
    __syncthreads();
    UNROLLED(i, N) out[tile + i * 256 + threadIdx.x] = bits(values[i] / total);
    __syncthreads();
  }
}
TWO(block_reduce, 1, 10)

#elif PART == 1
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
namespace cg = cooperative_groups;

BODY(groups) {
  const auto tile = cg::tiled_partition<(1 << N)>(cg::this_thread_block());
  for (int i = thread(); i < n / threads() * threads(); i += threads()) {
    const unsigned word = in[i];
    const float sum = cg::reduce(tile, real(word), cg::plus<float>());
    const auto alike = cg::labeled_partition(cg::tiled_partition<32>(cg::this_thread_block()), word & 3);
    out[i] = bits(sum) + cg::inclusive_scan(tile, word) + cg::reduce(alike, word, cg::greater<unsigned>());
  }
}
TWO(groups, 2, 6)

// A name that starts so asks for a cooperative launch.
BODY(cooperative) {
  volatile unsigned* shared = out;
  unsigned word = in[thread()];
  for (int round = 0; round < N; ++round) {
    shared[round * threads() + thread()] = word;
    cg::this_grid().sync();
    word = bits(real(word) * real(shared[round * threads() + (thread() + 4099) % threads()]));
  }
}
TWO(cooperative, 3, 6)

// The last block to finish a tile of eight adds up the others' results.
BODY(last_block) {
  __shared__ bool last;
  const int group = blockIdx.x / 8;
  float value = 0;
  UNROLLED(i, N) value = value * 0.5f + real(in[thread() + i * threads()]);
  unsigned* shared = out;
  shared[thread()] = bits(value);
  __syncthreads();
  cuda::atomic_ref<unsigned, cuda::thread_scope_device> count(shared[2 * threads() + group]);
  if (threadIdx.x == 0) last = count.fetch_add(1, cuda::memory_order_acq_rel) == 7;
  __syncthreads();
  if (!last) return;
  value = 0;
  UNROLLED(i, 8) value += __uint_as_float(__ldcg(shared + (group * 8 + i) * 256 + threadIdx.x));
  shared[threads() + group * 256 + threadIdx.x] = bits(value);
}
TWO(last_block, 1, 7)

BODY(staged_copy) {
  __shared__ uint4 stages[N][256];
  auto pipeline = cuda::make_pipeline();
  const int tiles = n / 4 / threads();
  float sum = 0;
  for (int tile = 0; tile < tiles + N - 1; ++tile) {
    pipeline.producer_acquire();
    if (tile < tiles) {
      cuda::memcpy_async(&stages[tile % N][threadIdx.x], reinterpret_cast<const uint4*>(in) + tile * threads() + thread(),
                         cuda::aligned_size_t<16>(16), pipeline);
    }
    pipeline.producer_commit();
    if (tile < N - 1) continue;
    cuda::pipeline_consumer_wait_prior<N - 1>(pipeline);
    __syncthreads();
    const uint4 words = stages[(tile + 1) % N][threadIdx.x ^ 0x55];
    sum = sum * real(words.x) + real(words.y) * real(words.z ^ words.w);
    out[(tile - N + 1) * threads() + thread()] = bits(sum);
    __syncthreads();
    pipeline.consumer_release();
  }
}
TWO(staged_copy, 2, 4)

BODY(mbarrier_copy) {
  __shared__ alignas(128) unsigned tile_words[256 * N];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> ready;
  if (threadIdx.x == 0) init(&ready, 256);
  __syncthreads();
  TILES(tile, 256 * N) {
    cuda::memcpy_async(cg::this_thread_block(), tile_words, in + tile, cuda::aligned_size_t<16>(1024 * N), ready);
    ready.arrive_and_wait();
    float sum = 0;
    UNROLLED(i, N) {
      sum = fmaf(sum, 0.75f, real(tile_words[i * 256 + (threadIdx.x * 5 + i) % 256]));
      out[tile + i * 256 + threadIdx.x] = bits(sum);
    }
    ready.arrive_and_wait();
  }
}
TWO(mbarrier_copy, 1, 8)

// Half of the warps give up registers and feed the others through named barriers.
BODY(specialized) {
  __shared__ float passed[N][128];
  const int lane = threadIdx.x % 128;
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    TILES(tile, 128 * N) {
      UNROLLED(i, N) passed[i][lane] = real(in[tile + i * 128 + lane]);
      asm volatile("bar.arrive 1, 256; bar.sync 2, 256;" ::: "memory");
    }
    return;
  }
  float sums[48] = {};
  TILES(tile, 128 * N) {
    asm volatile("bar.sync 1, 256;" ::: "memory");
    UNROLLED(i, 48) sums[i] = sums[(i + 1) % 48] * 0.5f + passed[i % N][(lane + i) % 128];
    asm volatile("bar.arrive 2, 256;" ::: "memory");
    out[tile + lane] = bits(sums[0]);
  }
}
extern "C" __global__ void __maxnreg__(96) specialized_a(const unsigned* in, unsigned* out, int n) {
  specialized<pick(3, 1, 8)>(in, out, n);
}

// More loads are in flight than a scoreboard's six bits can count.
BODY(many_loads) {
  const volatile unsigned* words = in + (thread() * 33 & (n / 2 - 1));
  unsigned loaded[N], sum = 0;
  UNROLLED(i, N) loaded[i] = words[i * 8192];
  UNROLLED(i, N) sum = sum * 31 + loaded[N - 1 - i];
  out[thread()] = sum;
}
TWO(many_loads, 130, 80)

extern "C" __global__ void __cluster_dims__(2) __launch_bounds__(256) cluster(const unsigned* in, unsigned* out, int n) {
  __shared__ float own[256];
  const cg::cluster_group pair = cg::this_cluster();
  const float* other = pair.map_shared_rank(own, pair.block_rank() ^ 1);
  for (int i = thread(); i < n / threads() * threads(); i += threads()) {
    own[threadIdx.x] = real(in[i]) * 3;
    pair.sync();
    out[i] = bits(other[threadIdx.x ^ pick(1, 1, 255)] * own[255 - threadIdx.x]);
    pair.sync();
  }
}

#elif PART == 2
#include <cuda_bf16.h>
#include <mma.h>
namespace wmma = nvcuda::wmma;

// Each warp multiplies tiles that the whole block has converted into shared memory.
template <class Stored, class Element, class Sum, int Size, int Depth, int N>
__device__ void multiply(const unsigned* in, unsigned* out, int n) {
  __shared__ alignas(32) Stored tiles[2048];
  __shared__ alignas(32) Sum results[8][Size * Size];
  wmma::fragment<wmma::accumulator, Size, Size, Depth, Sum> sums[N];
  UNROLLED(i, N) wmma::fill_fragment(sums[i], Sum(0));
  const int warp = threadIdx.x / 32;
  TILES(tile, 2048) {
    UNROLLED(i, 8) tiles[i * 256 + threadIdx.x] = Stored(8 * real(in[tile + i * 256 + threadIdx.x]));
    __syncthreads();
    wmma::fragment<wmma::matrix_a, Size, Size, Depth, Element, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, Size, Size, Depth, Element, wmma::col_major> b;
    wmma::load_matrix_sync(a, tiles + warp * 256, Depth);
    UNROLLED(i, N) {
      wmma::load_matrix_sync(b, tiles + (warp + i + 1) % 8 * 256, Depth);
      wmma::mma_sync(sums[i], a, b, sums[i]);
      if (i % 2) UNROLLED(j, sums[i].num_elements) sums[i].x[j] = sums[i].x[j] - sums[i - 1].x[j];
    }
    __syncthreads();
  }
  UNROLLED(i, N) {
    wmma::store_matrix_sync(results[warp], sums[i], Size, wmma::mem_row_major);
    __syncwarp();
    double total = 0;
    for (int j = threadIdx.x % 32; j < Size * Size; j += 32) total = total * 3 + double(results[warp][j]);
    out[i * threads() + thread()] = bits(total);
    __syncwarp();
  }
}
BODY(wmma_half) { multiply<half, half, float, 16, 16, N>(in, out, n); }
TWO(wmma_half, 1, 6)
BODY(wmma_half_sums) { multiply<half, half, half, 16, 16, N>(in, out, n); }
TWO(wmma_half_sums, 1, 6)
BODY(wmma_bfloat) { multiply<nv_bfloat16, nv_bfloat16, float, 16, 16, N>(in, out, n); }
TWO(wmma_bfloat, 1, 6)
BODY(wmma_tf32) { multiply<float, wmma::precision::tf32, float, 16, 8, N>(in, out, n); }
TWO(wmma_tf32, 1, 6)
BODY(wmma_bytes) { multiply<signed char, signed char, int, 16, 16, N>(in, out, n); }
TWO(wmma_bytes, 1, 6)
BODY(wmma_double) { multiply<double, double, double, 8, 4, N>(in, out, n); }
TWO(wmma_double, 1, 6)

#else
template <int Which, class T>
__device__ T function(T x, T y) {
  if constexpr (Which % 8 == 0) return sin(40 * x) * exp(y);
  if constexpr (Which % 8 == 1) return pow(2 + x, 5 * y);
  if constexpr (Which % 8 == 2) return erf(x) / sqrt(1 + y);
  if constexpr (Which % 8 == 3) return atan2(x, y) + log1p(y);
  if constexpr (Which % 8 == 4) return tgamma(2 + x) - cbrt(y);
  if constexpr (Which % 8 == 5) return tanh(3 * x) * fmod(100 * y, 1 + x);
  if constexpr (Which % 8 == 6) return hypot(x, y) + asinh(9 * y);
  return normcdf(x) / cosh(y);
}
template <class T, int N>
__device__ void mathematics(const unsigned* in, unsigned* out, int n) {
  for (int i = thread(); i < n / 4; i += threads()) {
    const T x = real(in[i]), y = real(in[i + n / 4]);
    out[i] = bits(function<N>(x, y) + function<N / 8>(y, x));
  }
}
BODY(double_math) { mathematics<double, N>(in, out, n); }
TWO(double_math, 0, 64)
BODY(float_math) { mathematics<float, N>(in, out, n); }
TWO(float_math, 0, 64)

__device__ __noinline__ float blend(float x, const unsigned* in) { return x * real(in[0]) + __sinf(real(in[1])); }
__device__ __noinline__ float shrink(float x, const unsigned* in) { return x / (2 + real(in[2])); }
__device__ __noinline__ double descend(unsigned word, int depth) {
  return depth == 0 ? real(word) : descend(word * 31, depth - 1) * 0.5 + sqrt(2 + descend(word >> 1, depth / 2));
}
__device__ float (*steps[])(float, const unsigned*) = {blend, shrink};
BODY(calls) {
  for (int i = thread(); i < n / 8; i += threads()) {
    float kept[N], x = 1;
    UNROLLED(j, N) kept[j] = real(in[i + j * 64]);
    UNROLLED(j, N) x = steps[(in[i] >> j) & 1](x + kept[j], in + i + j);
    out[i] = bits(x) ^ bits(descend(in[i], in[i] % 4));
  }
}
TWO(calls, 2, 8)

// A name that starts so gets a texture of the input, 1024 by 1024 with four floats in each texel.
template <int N>
__device__ void sample(const unsigned* in, unsigned* out, int n, cudaTextureObject_t image) {
  for (int i = thread(); i < n / 4; i += threads()) {
    float x = 512 + 900 * real(in[i]), y = i % 1024, sum = 0;
    UNROLLED(j, N) {
      const float4 texel = j % 3 == 2 ? tex2Dgather<float4>(image, x, y, 1) : tex2D<float4>(image, x + j, y);
      sum = fmaf(sum, texel.x, j % 2 ? texel.y * texel.w : texel.z) + real(in[i + j]);
      if (j % 2) y += texel.x;
    }
    out[i] = bits(sum);
  }
}
extern "C" __global__ void texture_a(const unsigned* in, unsigned* out, int n, cudaTextureObject_t image) {
  sample<pick(1, 1, 4)>(in, out, n, image);
}
extern "C" __global__ void texture_b(const unsigned* in, unsigned* out, int n, cudaTextureObject_t image) {
  sample<pick(2, 5, 8)>(in, out, n, image);
}
#endif
