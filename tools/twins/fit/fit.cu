// Slow kernels and their mended twins, to fit the model on. docs/contributing.md explains the marks.
#include "ptx.cuh"

#define KERNEL extern "C" __global__ void
#define WARP_SUM(v) for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(~0u, v, d)

KERNEL row_sums_by_thread(float* sums, const float* a, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int c = 0; c < cols; ++c)
    sum += a[row * cols + c];  // planted: uncoalesced-access
  sums[row] = sum;
}

KERNEL row_sums_by_warp(float* sums, const float* a, int rows, int cols) {
  int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  float sum = 0;
  for (int c = threadIdx.x; c < cols; c += 32) sum += a[row * cols + c];
  WARP_SUM(sum);
  if (threadIdx.x == 0) sums[row] = sum;
}

KERNEL blend_columns(float* out, const float* a, const float* b, int w, int h) {
  int y = blockIdx.x * blockDim.x + threadIdx.x;
  int x = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < w && y < h)
    out[y * w + x] = 0.25f * a[y * w + x] + 0.75f * b[y * w + x];  // planted: uncoalesced-access
}

KERNEL blend_rows(float* out, const float* a, const float* b, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < w && y < h) out[y * w + x] = 0.25f * a[y * w + x] + 0.75f * b[y * w + x];
}

struct Particle {
  float x, y, z, mass, vx, vy, vz, charge;
};

KERNEL drift_structs(Particle* p, float dt, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    p[i].x += dt * p[i].vx;  // planted: uncoalesced-access
}

KERNEL drift_arrays(float* x, const float* vx, float dt, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) x[i] += dt * vx[i];
}

// C = A times B transposed.
template <int Pitch>
__global__ void gemm_nt(float* c, const float* a, const float* b, int n) {
  __shared__ float as[32][32], bs[32][Pitch];
  int tx = threadIdx.x, ty = threadIdx.y;
  float sum = 0;
  for (int k0 = 0; k0 < n; k0 += 32) {
    as[ty][tx] = a[(blockIdx.y * 32 + ty) * n + k0 + tx];
    bs[ty][tx] = b[(blockIdx.x * 32 + ty) * n + k0 + tx];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 32; ++k)
      sum += as[ty][k] * bs[tx][k];  // planted: shared-bank-conflict
    __syncthreads();
  }
  c[(blockIdx.y * 32 + ty) * n + blockIdx.x * 32 + tx] = sum;
}
template __global__ void gemm_nt<32>(float*, const float*, const float*, int);
template __global__ void gemm_nt<33>(float*, const float*, const float*, int);

// Four warps make a tile of 64 by 64. A swizzle of 7 spreads the 16-byte chunks of a column over all banks.
template <int Swizzle>
__global__ void __launch_bounds__(128) mma_gemm(float* c, const half* a, const half* b, int n) {
  __shared__ uint4 tiles[2][128 * 8];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  float acc[2][4][4] = {};
  for (int step = 0; step <= n / 64; ++step) {
    if (step < n / 64) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        int row = i * 16 + threadIdx.x / 8, chunk = threadIdx.x % 8;
        const half* from = i < 4 ? a + (blockIdx.y * 64 + row) * n : b + (blockIdx.x * 64 + row - 64) * n;
        CP_ASYNC_16(&tiles[step & 1][row * 8 + (chunk ^ (row & Swizzle))], from + step * 64 + chunk * 8);
      }
    }
    CP_ASYNC_COMMIT();
    if (step == 0) continue;
    CP_ASYNC_WAIT(1);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      uint32_t f[4][4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        int row = (i < 2 ? warp / 2 * 32 : 32 + warp % 2 * 32) + i * 16 + lane % 16;
        int at = row * 8 + ((2 * k + lane / 16) ^ (row & Swizzle));
        LDMATRIX_X4(f[i], &tiles[~step & 1][at]);  // planted: shared-bank-conflict
      }
#pragma unroll
      for (int i = 0; i < 8; ++i) MMA_16816(acc[i / 4][i % 4], f[i / 4], f[2 + i % 4 / 2][i % 2], f[2 + i % 4 / 2][i % 2 + 2]);
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    int row = blockIdx.y * 64 + warp / 2 * 32 + i / 8 * 16 + i % 2 * 8 + lane / 4;
    int col = blockIdx.x * 64 + warp % 2 * 32 + i / 2 % 4 * 8 + lane % 4 * 2;
    const float* v = &acc[i / 8][i / 2 % 4][i % 2 * 2];
    *reinterpret_cast<float2*>(c + row * n + col) = make_float2(v[0], v[1]);
  }
}
template __global__ void mma_gemm<0>(float*, const half*, const half*, int);
template __global__ void mma_gemm<7>(float*, const half*, const half*, int);

template <int Pitch>
__global__ void transpose_complex(float2* out, const float2* in, int n) {
  __shared__ float2 tile[32][Pitch];
  int x = blockIdx.x * 32, y = blockIdx.y * 32;
  for (int j = threadIdx.y; j < 32; j += blockDim.y)
    tile[threadIdx.x][j] = in[(y + j) * n + x + threadIdx.x];  // planted: shared-bank-conflict
  __syncthreads();
  for (int j = threadIdx.y; j < 32; j += blockDim.y) out[(x + j) * n + y + threadIdx.x] = tile[j][threadIdx.x];
}
template __global__ void transpose_complex<32>(float2*, const float2*, int);
template __global__ void transpose_complex<33>(float2*, const float2*, int);

KERNEL invert_bytes(uint8_t* out, const uint8_t* in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = ~in[i];  // planted: narrow-access
}

KERNEL invert_vectors(uint4* out, const uint4* in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n / 16) return;
  uint4 v = in[i];
  out[i] = make_uint4(~v.x, ~v.y, ~v.z, ~v.w);
}

KERNEL scale_halves(half* __restrict__ y, const half* __restrict__ x, float s) {
  int i = 8 * (blockIdx.x * blockDim.x + threadIdx.x);
#pragma unroll
  for (int j = 0; j < 8; ++j)
    y[i + j] = __float2half(s * __half2float(x[i + j]));  // planted: narrow-access
}

KERNEL scale_half_vectors(uint4* __restrict__ y, const uint4* __restrict__ x, float s) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  uint4 v = x[i];
  half* h = reinterpret_cast<half*>(&v);
#pragma unroll
  for (int j = 0; j < 8; ++j) h[j] = __float2half(s * __half2float(h[j]));
  y[i] = v;
}

KERNEL running_sum_aliased(float* out, const float* in, int rows, int cols) {
  int c = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
#pragma unroll 8
  for (int r = 0; r < rows; ++r) {
    sum += in[r * cols + c];  // planted: exposed-load
    out[r * cols + c] = sum;
  }
}

KERNEL running_sum_restrict(float* __restrict__ out, const float* __restrict__ in, int rows, int cols) {
  int c = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
#pragma unroll 8
  for (int r = 0; r < rows; ++r) {
    sum += in[r * cols + c];
    out[r * cols + c] = sum;
  }
}

template <int Unroll>
__global__ void column_max(float* out, const float* in, int rows, int cols) {
  int c = blockIdx.x * blockDim.x + threadIdx.x;
  float best = -INFINITY;
#pragma unroll Unroll
  for (int r = 0; r < rows; ++r)
    best = fmaxf(best, in[r * cols + c]);  // planted: exposed-load
  out[c] = best;
}
template __global__ void column_max<1>(float*, const float*, int, int);
template __global__ void column_max<16>(float*, const float*, int, int);

KERNEL dot_atomic(float* total, const float* a, const float* b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float product = i < n ? a[i] * b[i] : 0;
  atomicAdd(total, product);  // planted: contended-atomic
}

KERNEL dot_reduced(float* total, const float* a, const float* b, int n) {
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
  __shared__ float sums[32];
  WARP_SUM(sum);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  sum = threadIdx.x < blockDim.x / 32 ? sums[threadIdx.x] : 0;
  WARP_SUM(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

KERNEL histogram_global(unsigned* bins, const unsigned* keys, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    unsigned bin = keys[i] & 255;
    atomicAdd(&bins[bin], 1);  // indirect, planted: contended-atomic
  }
}

KERNEL histogram_shared(unsigned* bins, const unsigned* keys, int n) {
  __shared__ unsigned own[256];
  if (threadIdx.x < 256) own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    unsigned bin = keys[i] & 255;
    atomicAdd(&own[bin], 1);  // indirect
  }
  __syncthreads();
  if (threadIdx.x < 256) atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

// A is stored transposed. Each thread makes 8 by 8 results.
template <int Blocks>
__global__ void __launch_bounds__(256, Blocks) sgemm_tn(float* c, const float* a, const float* b, int n, int depth) {  // planted: register-spill
  __shared__ float as[8][128], bs[8][128];
  int tx = threadIdx.x % 16, ty = threadIdx.x / 16;
  float acc[8][8] = {};
  for (int k0 = 0; k0 < depth; k0 += 8) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      int k = 2 * i + threadIdx.x / 128, x = threadIdx.x % 128;
      as[k][x] = a[(k0 + k) * n + blockIdx.y * 128 + x];
      bs[k][x] = b[(k0 + k) * n + blockIdx.x * 128 + x];
    }
    __syncthreads();
#pragma unroll 2
    for (int k = 0; k < 8; ++k) {
#pragma unroll
      for (int i = 0; i < 64; ++i)
        acc[i / 8][i % 8] += as[k][ty * 8 + i / 8] * bs[k][i % 8 * 16 + tx];  // planted: register-spill
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 64; ++i) c[(blockIdx.y * 128 + ty * 8 + i / 8) * n + blockIdx.x * 128 + i % 8 * 16 + tx] = acc[i / 8][i % 8];
}
template __global__ void sgemm_tn<4>(float*, const float*, const float*, int, int);
template __global__ void sgemm_tn<2>(float*, const float*, const float*, int, int);

// The first 40 power sums of each column.
template <int Blocks>
__global__ void __launch_bounds__(256, Blocks) moments(float* out, const float* in, int rows, int cols) {  // planted: register-spill
  int c = blockIdx.x * 256 + threadIdx.x;
  float sums[40] = {};
  for (int r = 0; r < rows; ++r) {
    float x = in[r * cols + c], power = 1;
#pragma unroll
    for (int j = 0; j < 40; ++j) sums[j] += power *= x;  // planted: register-spill
  }
#pragma unroll
  for (int j = 0; j < 40; ++j) out[j * cols + c] = sums[j];
}
template __global__ void moments<8>(float*, const float*, int, int);
template __global__ void moments<4>(float*, const float*, int, int);

KERNEL smooth_any_size(float* out, const float* in, int size, int passes, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v[16];
  for (int j = 0; j < size; ++j) v[j] = in[j * n + i];
  for (int p = 0; p < passes; ++p)
    for (int j = 1; j < size; ++j) v[j] = 0.5f * (v[j] + v[j - 1]);  // planted: local-memory
  out[i] = v[size - 1];
}

KERNEL smooth_fixed_size(float* out, const float* in, int passes, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v[16];
  for (int j = 0; j < 16; ++j) v[j] = in[j * n + i];
  for (int p = 0; p < passes; ++p)
    for (int j = 1; j < 16; ++j) v[j] = 0.5f * (v[j] + v[j - 1]);
  out[i] = v[15];
}

KERNEL class_counts_indexed(int* out, const unsigned* labels, int n) {
  int counts[4] = {}, first = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
  for (int i = first; i < n; i += threads) {
    unsigned packed = labels[i];
    for (int j = 0; j < 4; ++j) counts[packed >> 8 * j & 3]++;  // planted: local-memory
  }
  for (int k = 0; k < 4; ++k) out[k * threads + first] = counts[k];
}

KERNEL class_counts_compared(int* out, const unsigned* labels, int n) {
  int counts[4] = {}, first = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
  for (int i = first; i < n; i += threads) {
    unsigned packed = labels[i];
    for (int j = 0; j < 4; ++j)
      for (int k = 0; k < 4; ++k) counts[k] += (packed >> 8 * j & 3) == k;
  }
  for (int k = 0; k < 4; ++k) out[k * threads + first] = counts[k];
}

KERNEL relax_double(float* x, int steps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
  for (int s = 0; s < steps; ++s) v = 0.9 * v + 0.1 * v * v;  // planted: double-precision
  x[i] = v;
}

KERNEL relax_float(float* x, int steps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
  for (int s = 0; s < steps; ++s) v = 0.9f * v + 0.1f * v * v;
  x[i] = v;
}

template <class Real>
__global__ void radial_basis(float* y, const float* x, const float* centres, int count, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float v = x[i], sum = 0;
  for (int k = 0; k < count; ++k) {
    float d = v - centres[k];
    sum += exp(Real(-0.5) * d * d);  // planted: double-precision
  }
  y[i] = sum;
}
template __global__ void radial_basis<double>(float*, const float*, const float*, int, int);
template __global__ void radial_basis<float>(float*, const float*, const float*, int, int);

KERNEL channel_bias_flat(float* x, const float* bias, size_t pixels, size_t channels, size_t n) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    size_t channel = i / pixels % channels;  // planted: slow-division
    x[i] = bias[channel];
  }
}

KERNEL channel_bias_grid(float* x, const float* bias, int pixels) {
  float* plane = x + size_t(blockIdx.y * gridDim.x + blockIdx.x) * pixels;
  float value = bias[blockIdx.x];
  for (int i = threadIdx.x; i < pixels; i += blockDim.x) plane[i] = value;
}

KERNEL hash_modulo(unsigned* x, unsigned modulus, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned h = x[i];
  for (int r = 0; r < rounds; ++r) h = (h * 40503u + r) % (modulus + r);  // planted: slow-division
  x[i] = h;
}

KERNEL hash_multiply(unsigned* x, unsigned modulus, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned h = x[i];
  for (int r = 0; r < rounds; ++r) h = __umulhi(h * 2654435761u + r, modulus + r);
  x[i] = h;
}

// Neighbouring threads take different sides with a Group of 1, and whole warps with 32.
template <int Group>
__global__ void two_recurrences(float* x, int steps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = x[i];
  if (threadIdx.x / Group % 2) {  // planted: divergent-branch
    for (int s = 0; s < steps; ++s) v = v * v * 0.5f - 0.3f;
  } else {
    for (int s = 0; s < steps; ++s) v = (1.0f - v) * v + 0.1f;
  }
  x[i] = v;
}
template __global__ void two_recurrences<1>(float*, int);
template __global__ void two_recurrences<32>(float*, int);

KERNEL reduce_interleaved(float* out, const float* in) {
  __shared__ float s[512];
  unsigned t = threadIdx.x;
  s[t] = in[blockIdx.x * blockDim.x + t];
  __syncthreads();
  for (unsigned d = 1; d < blockDim.x; d *= 2) {
    if ((t & (2 * d - 1)) == 0) s[t] = hypotf(s[t], s[t + d]);  // planted: divergent-branch
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = s[0];
}

KERNEL reduce_sequential(float* out, const float* in) {
  __shared__ float s[512];
  unsigned t = threadIdx.x;
  s[t] = in[blockIdx.x * blockDim.x + t];
  __syncthreads();
  for (unsigned d = blockDim.x / 2; d > 0; d /= 2) {
    if (t < d) s[t] = hypotf(s[t], s[t + d]);
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = s[0];
}

template <int Room>
__global__ void blur_line(float* out, const float* in) {  // planted: low-occupancy
  __shared__ float line[Room];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int j = threadIdx.x; j < blockDim.x + 2; j += blockDim.x) line[j] = in[i - threadIdx.x + j];
  __syncthreads();
  out[i] = line[threadIdx.x] + 2 * line[threadIdx.x + 1] + line[threadIdx.x + 2];
}
template __global__ void blur_line<12000>(float*, const float*);
template __global__ void blur_line<258>(float*, const float*);

// Its twin is itself, launched with no more dynamic shared memory than it uses.
KERNEL softmax_rows(float* out, const float* in, int cols) {  // planted: low-occupancy
  extern __shared__ float cache[];
  float* own = cache + threadIdx.y * cols;
  int start = (blockIdx.x * blockDim.y + threadIdx.y) * cols;
  float sum = 0;
  for (int c = threadIdx.x; c < cols; c += 32) sum += own[c] = __expf(in[start + c]);
  for (int d = 16; d > 0; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
  float scale = __fdividef(1, sum);
  for (int c = threadIdx.x; c < cols; c += 32) out[start + c] = own[c] * scale;
}
