// Slow kernels and their mended twins, to judge the model on. Do not fit it to these.
#include <cuda_bf16.h>

#include "ptx.cuh"

#define KERNEL extern "C" __global__ void

template <bool DepthFirst>
__global__ void laplace_3d(float* __restrict__ out, const float* __restrict__ u, int n) {
  int first = blockIdx.x * blockDim.x + threadIdx.x, last = blockIdx.z * blockDim.z + threadIdx.z;
  int x = DepthFirst ? last : first, y = blockIdx.y * blockDim.y + threadIdx.y, z = DepthFirst ? first : last;
  if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
  int i = (z * n + y) * n + x, p = n * n;
  out[i] = u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - p] + u[i + p];  // planted: uncoalesced-access
}
template __global__ void laplace_3d<true>(float*, const float*, int);
template __global__ void laplace_3d<false>(float*, const float*, int);

template <bool Chunked>
__global__ void axpy(double* __restrict__ y, const double* __restrict__ x, double a, int each) {
  int thread = blockIdx.x * blockDim.x + threadIdx.x;
  for (int j = 0; j < each; ++j) {
    int i = Chunked ? thread * each + j : j * gridDim.x * blockDim.x + thread;
    y[i] += a * x[i];  // planted: uncoalesced-access
  }
}
template __global__ void axpy<true>(double*, const double*, double, int);
template __global__ void axpy<false>(double*, const double*, double, int);

// Each thread compares its own point, staged in shared memory, with every centre.
template <int Swizzle>
__global__ void __launch_bounds__(128) nearest_centre(float* out, const float4* points, const float4* __restrict__ centres, int count) {
  __shared__ float4 staged[128 * 8];
  for (int i = threadIdx.x; i < 128 * 8; i += 128) CP_ASYNC_16(&staged[i ^ (i / 8 & Swizzle)], points + blockIdx.x * 1024 + i);
  CP_ASYNC_COMMIT();
  CP_ASYNC_WAIT(0);
  __syncthreads();
  float best = -INFINITY;
  for (int k = 0; k < count; ++k) {
    float dot = 0;
#pragma unroll 2
    for (int j = 0; j < 8; ++j) {
      float4 p = staged[threadIdx.x * 8 + (j ^ (threadIdx.x & Swizzle))];  // planted: shared-bank-conflict
      float4 c = centres[k * 8 + j];
      dot += p.x * c.x + p.y * c.y + p.z * c.z + p.w * c.w;
    }
    best = fmaxf(best, dot);
  }
  out[blockIdx.x * 128 + threadIdx.x] = best;
}
template __global__ void nearest_centre<0>(float*, const float4*, const float4*, int);
template __global__ void nearest_centre<7>(float*, const float4*, const float4*, int);

// Each warp multiplies 16 rows by a matrix of 64 by 64 weights that lies in shared memory.
template <int Pitch>
__global__ void __launch_bounds__(256) project(float2* out, const uint4* fragments, const half* weights, int tiles) {
  __shared__ __align__(16) half w[64][Pitch];
  for (int i = threadIdx.x; i < 64 * 16; i += 256) CP_ASYNC(8, &w[i / 16][i % 16 * 4], weights + i * 4);
  CP_ASYNC_COMMIT();
  CP_ASYNC_WAIT(0);
  __syncthreads();
  int lane = threadIdx.x & 31;
  for (int tile = blockIdx.x * 8 + (threadIdx.x >> 5); tile < tiles; tile += gridDim.x * 8) {
    float acc[4] = {};
#pragma unroll 1
    for (int k = 0; k < 4; ++k) {
      uint4 v = fragments[(tile * 4 + k) * 32 + lane];
      uint32_t a[4] = {v.x, v.y, v.z, v.w}, b[2];
#pragma unroll
      for (int n = 0; n < 8; ++n) {
        LDMATRIX_X2_TRANS(b, &w[k * 16 + lane % 16][n * 8]);  // planted: shared-bank-conflict
        MMA_16816(acc, a, b[0], b[1]);
      }
    }
    out[tile * 32 + lane] = make_float2(acc[0] + acc[1], acc[2] + acc[3]);
  }
}
template __global__ void project<64>(float2*, const uint4*, const half*, int);
template __global__ void project<72>(float2*, const uint4*, const half*, int);

// A prefix sum along each row of a tile, one thread to a row.
template <int Pitch>
__global__ void scan_rows(int* out, const int* in, int width) {
  __shared__ int tile[128 * Pitch];
  int base = blockIdx.x * 128 * 16;
  for (int i = threadIdx.x; i < 128 * 16; i += 128) tile[i / 16 * Pitch + i % 16] = in[base + i];
  __syncthreads();
  int* row = tile + threadIdx.x * Pitch;
  for (int pass = 0; pass < 3; ++pass)
    for (int j = 1; j < width; ++j) row[j] += row[j - 1];  // planted: shared-bank-conflict
  __syncthreads();
  for (int i = threadIdx.x; i < 128 * 16; i += 128) out[base + i] = tile[i / 16 * Pitch + i % 16];
}
template __global__ void scan_rows<16>(int*, const int*, int);
template __global__ void scan_rows<17>(int*, const int*, int);

KERNEL residual_scalar(__nv_bfloat16* y, const __nv_bfloat16* a, const __nv_bfloat16* b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = __hadd(a[i], b[i]);  // planted: narrow-access
}

KERNEL residual_vector(uint4* y, const uint4* a, const uint4* b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n / 8) return;
  uint4 u = a[i], v = b[i];
  auto *p = reinterpret_cast<__nv_bfloat162*>(&u), *q = reinterpret_cast<__nv_bfloat162*>(&v);
  for (int j = 0; j < 4; ++j) p[j] = __hadd2(p[j], q[j]);
  y[i] = u;
}

KERNEL swap_channels_bytes(uint8_t* __restrict__ out, const uint8_t* __restrict__ in, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w / 2 || y >= h) return;
  int at = y * w * 4 + x * 8;
  for (int c = 0; c < 8; ++c) out[at + c] = in[at + (c ^ 3)];  // planted: narrow-access
}

KERNEL swap_channels_words(uint2* __restrict__ out, const uint2* __restrict__ in, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w / 2 || y >= h) return;
  uint2 v = in[y * (w / 2) + x];
  out[y * (w / 2) + x] = make_uint2(__byte_perm(v.x, 0, 0x0123), __byte_perm(v.y, 0, 0x0123));
}

KERNEL momentum_in_turn(float* velocity, const float* gradient, float beta) {
  int i = blockIdx.x * blockDim.x * 16 + threadIdx.x;
#pragma unroll
  for (int j = 0; j < 16; ++j, i += blockDim.x)
    velocity[i] = beta * gradient[i];  // planted: exposed-load
}

KERNEL momentum_batched(float* velocity, const float* gradient, float beta) {
  int i = blockIdx.x * blockDim.x * 16 + threadIdx.x;
  float g[16];
#pragma unroll
  for (int j = 0; j < 16; ++j) g[j] = gradient[i + j * blockDim.x];
#pragma unroll
  for (int j = 0; j < 16; ++j) velocity[i + j * blockDim.x] = beta * g[j];
}

KERNEL gemv_in_memory(float* y, const float* a, const float* x, int rows, int cols) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r >= rows) return;
  for (int c = 0; c < cols; ++c) y[r] += a[c * rows + r] * x[c];  // planted: exposed-load
}

KERNEL gemv_in_register(float* __restrict__ y, const float* __restrict__ a, const float* __restrict__ x, int rows, int cols) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r >= rows) return;
  float sum = y[r];
#pragma unroll 16
  for (int c = 0; c < cols; ++c) sum += a[c * rows + r] * x[c];
  y[r] = sum;
}

KERNEL row_energy_atomic(float* energy, const float* a, int cols) {
  float v = a[blockIdx.y * cols + blockIdx.x * blockDim.x + threadIdx.x];
  atomicAdd(&energy[blockIdx.y], v * v);  // planted: contended-atomic
}

KERNEL row_energy_shuffled(float* energy, const float* a, int cols) {
  float sum = 0;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) sum += a[blockIdx.x * cols + c] * a[blockIdx.x * cols + c];
  for (int d = 16; d > 0; d >>= 1) sum += __shfl_xor_sync(~0u, sum, d);
  if ((threadIdx.x & 31) == 0) atomicAdd(&energy[blockIdx.x], sum);
}

KERNEL phase_sums_atomic(unsigned* out, const unsigned* in, int each) {
  __shared__ unsigned sums[2];
  if (threadIdx.x < 2) sums[threadIdx.x] = 0;
  __syncthreads();
  for (int j = 0; j < each; ++j) {
    unsigned v = in[(blockIdx.x * each + j) * blockDim.x + threadIdx.x];
    for (int b = 0; b < 4; ++b)
      atomicAdd(&sums[threadIdx.x & 1], v >> 8 * b & 255);  // planted: contended-atomic
  }
  __syncthreads();
  if (threadIdx.x < 2) out[blockIdx.x * 2 + threadIdx.x] = sums[threadIdx.x];
}

KERNEL phase_sums_private(unsigned* out, const unsigned* in, int each) {
  __shared__ unsigned sums[2];
  if (threadIdx.x < 2) sums[threadIdx.x] = 0;
  __syncthreads();
  unsigned sum = 0;
  for (int j = 0; j < each; ++j) {
    unsigned v = in[(blockIdx.x * each + j) * blockDim.x + threadIdx.x];
    for (int b = 0; b < 4; ++b) sum += v >> 8 * b & 255;
  }
  for (int d = 16; d > 1; d >>= 1) sum += __shfl_xor_sync(~0u, sum, d);
  if ((threadIdx.x & 31) < 2) atomicAdd(&sums[threadIdx.x & 1], sum);
  __syncthreads();
  if (threadIdx.x < 2) out[blockIdx.x * 2 + threadIdx.x] = sums[threadIdx.x];
}

// Each thread keeps 48 coefficients of its own, and evaluates its polynomial at many points.
template <int Blocks>
__global__ void __launch_bounds__(512, Blocks) horner(float* out, const float* coefficients, int points, int n) {  // planted: register-spill
  int i = blockIdx.x * 512 + threadIdx.x;
  float c[48], total = 0;
#pragma unroll
  for (int j = 0; j < 48; ++j) c[j] = coefficients[j * n + i];
#pragma unroll 1
  for (int p = 0; p < points; ++p) {
    float x = p * 0.003f, v = 0;
#pragma unroll
    for (int j = 0; j < 48; ++j) v = v * x + c[j];  // planted: register-spill
    total += fabsf(v);
  }
  out[i] = total;
}
template __global__ void horner<4>(float*, const float*, int, int);
template __global__ void horner<2>(float*, const float*, int, int);

// A chain of 24 masses and springs for each thread.
template <int Blocks>
__global__ void __launch_bounds__(128, Blocks) springs(float* state, int steps, int n) {  // planted: register-spill
  int i = blockIdx.x * 128 + threadIdx.x;
  float x[24], v[24] = {};
#pragma unroll
  for (int j = 0; j < 24; ++j) x[j] = state[j * n + i];
#pragma unroll 1
  for (int s = 0; s < steps; ++s) {
#pragma unroll
    for (int j = 1; j < 23; ++j)
      x[j] += 0.1f * (v[j] += x[j - 1] - 2 * x[j] + x[j + 1]);  // planted: register-spill
  }
#pragma unroll
  for (int j = 0; j < 24; ++j) state[j * n + i] = x[j];
}
template __global__ void springs<12>(float*, int, int);
template __global__ void springs<4>(float*, int, int);

// A feedback filter whose history is a ring. Unrolling by the ring's size makes its indices constant.
template <int Unroll>
__global__ void echo(float* out, const float* in, int samples) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float ring[8] = {}, x = in[i];
  for (int t = 0; t < samples; t += 8) {
#pragma unroll Unroll
    for (int j = 0; j < 8; ++j)
      x = ring[j] = 0.5f * x + 0.3f * ring[j] + 0.1f * ring[(j + 3) & 7];  // planted: local-memory
  }
  out[i] = x;
}
template __global__ void echo<1>(float*, const float*, int);
template __global__ void echo<8>(float*, const float*, int);

template <int Unroll>
__global__ void median_3x3(float* __restrict__ out, const float* __restrict__ in, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w - 2 || y >= h - 2) return;
  float v[9];
#pragma unroll
  for (int j = 0; j < 9; ++j) v[j] = in[(y + j / 3) * w + x + j % 3];
#pragma unroll Unroll
  for (int a = 0; a < 5; ++a) {
#pragma unroll Unroll
    for (int b = a + 1; b < 9; ++b) {
      float low = fminf(v[a], v[b]);  // planted: local-memory
      v[b] = fmaxf(v[a], v[b]), v[a] = low;  // planted: local-memory
    }
  }
  out[y * w + x] = v[4];
}
template __global__ void median_3x3<1>(float*, const float*, int, int);
template __global__ void median_3x3<9>(float*, const float*, int, int);

template <class Real>
__global__ void potential(float* out, const float4* bodies, int count) {
  __shared__ float4 near[128];
  int i = blockIdx.x * 128 + threadIdx.x;
  float4 own = bodies[i];
  float sum = 0;
  for (int base = 0; base < count; base += 128) {
    near[threadIdx.x] = bodies[base + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 128; ++j) {
      float dx = near[j].x - own.x, dy = near[j].y - own.y, dz = near[j].z - own.z;
      float square = dx * dx + dy * dy + dz * dz;
      sum += near[j].w * rsqrt(square + Real(0.01));  // planted: double-precision
    }
    __syncthreads();
  }
  out[i] = sum;
}
template __global__ void potential<double>(float*, const float4*, int);
template __global__ void potential<float>(float*, const float4*, int);

template <class Real>
__global__ void sharpen(float* __restrict__ out, const float* __restrict__ in, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x + 4 >= w || y + 4 >= h) return;
  float sum = 0;
  for (int j = 0; j < 5; ++j)
    for (int i = 0; i < 5; ++i)
      sum += Real(0.013) * (i + 2 * j + 1) * in[(y + j) * w + x + i];  // planted: double-precision
  out[y * w + x] = sum;
}
template __global__ void sharpen<double>(float*, const float*, int, int);
template __global__ void sharpen<float>(float*, const float*, int, int);

template <bool Divide>
__global__ void lorentz_sum(float* out, const float* in, int peaks) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = in[i], sum = 0;
  for (int k = 0; k < peaks; ++k, x -= 0.01f) {
    float below = 1.5f + x * x;
    sum += Divide ? x / below : __fdividef(x, below);  // planted: slow-division
  }
  out[i] = sum;
}
template __global__ void lorentz_sum<true>(float*, const float*, int);
template __global__ void lorentz_sum<false>(float*, const float*, int);

// With a Base of 0, the base is the parameter's.
template <int Base>
__global__ void digit_sums(unsigned* out, unsigned long long first, unsigned base) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
  unsigned long long v = first + i, b = Base ? Base : base;
  for (int d = 0; d < 8; ++d) sum += v % b, v /= b;  // planted: slow-division
  out[i] = sum;
}
template __global__ void digit_sums<0>(unsigned*, unsigned long long, unsigned);
template __global__ void digit_sums<16>(unsigned*, unsigned long long, unsigned);

// Every eighth item needs refining. The twin gives those items to the block's first warp.
template <bool Gathered>
__global__ void refine(float* x, int steps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
  if (Gathered ? threadIdx.x < blockDim.x / 8 : threadIdx.x % 8 == 0)  // planted: divergent-branch
    for (int s = 0; s < steps; ++s) v = __sinf(v) * 0.7f + 0.2f;
  x[i] = v;
}
template __global__ void refine<false>(float*, int);
template __global__ void refine<true>(float*, int);

// The number of terms is the same along a warp, or differs from lane to lane.
template <bool ByLane>
__global__ void series(float* out, const float* in) {
  int i = (blockIdx.x * blockDim.y + threadIdx.y) * 32 + threadIdx.x;
  int order = ByLane ? threadIdx.x : (blockIdx.x * blockDim.y + threadIdx.y) % 32;
  float x = in[i], term = 1, sum = 0;
#pragma unroll 1
  for (int k = 0; k < order * order / 4; ++k) {  // planted: divergent-branch
    term *= x;
    sum += term;
  }
  out[i] = sum;
}
template __global__ void series<true>(float*, const float*);
template __global__ void series<false>(float*, const float*);

// Its twin is itself, with larger blocks.
KERNEL gather_rows(float* out, const float* table, const unsigned* keys, int n) {  // planted: low-occupancy
  __shared__ float bias[4096];
  for (int j = threadIdx.x; j < 64; j += blockDim.x) bias[j] = table[j];
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    unsigned row = keys[i / 64] & 65535;
    float v = table[row * 64 + i % 64];  // indirect
    out[i] = v + bias[i % 64];
  }
}

// The tile has room for a halo of Halo cells, and uses one.
template <int Halo>
__global__ void heat_2d(float* out, const float* in, int w) {  // planted: low-occupancy
  __shared__ float tile[4 + 2 * Halo][32 + 2 * Halo];
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 4 + threadIdx.y, tx = threadIdx.x, ty = threadIdx.y;
  tile[ty][tx] = in[y * w + x];
  if (ty < 2) tile[ty + 4][tx] = in[(y + 4) * w + x];
  __syncthreads();
  out[y * w + x] = 0.25f * (tile[ty][tx] + tile[ty + 2][tx]) + 0.5f * tile[ty + 1][tx];
}
template __global__ void heat_2d<44>(float*, const float*, int);
template __global__ void heat_2d<1>(float*, const float*, int);
