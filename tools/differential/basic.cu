// Small kernels of many kinds, each in four sizes.
#include "kernels.cuh"

BODY(stream) {
  for (int i = thread(); i + (N - 1) * threads() < n; i += N * threads()) {
    UNROLLED(j, N) out[i + j * threads()] = bits(2.5f * real(in[i + j * threads()]) + 1);
  }
}
FOUR(stream, 1, 2, 8, 16)

BODY(wide_copy) {
  for (int i = thread(); i + (N - 1) * threads() < n / 4; i += N * threads()) {
    uint4 v[N];
    UNROLLED(j, N) v[j] = reinterpret_cast<const uint4*>(in)[i + j * threads()];
    UNROLLED(j, N) reinterpret_cast<uint4*>(out)[i + j * threads()] = {v[j].w, v[j].x + v[j].y, v[j].z, v[j].y};
  }
}
FOUR(wide_copy, 1, 2, 3, 4)

BODY(stencil) {
  for (int i = thread(); i < n; i += threads()) {
    float sum = 0;
    UNROLLED(j, N) if (i + j * 33 < n) sum += real(in[i + j * 33]) * (j + 1);
    out[i] = bits(sum);
  }
}
FOUR(stencil, 3, 5, 9, 17)

BODY(reduce) {
  __shared__ float partial[8];
  float sum = 0;
#pragma unroll N
  for (int i = thread(); i < n; i += threads()) sum += real(in[i]);
  UNROLLED(j, 5) sum += __shfl_xor_sync(lanes, sum, 1 << j);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;
  __syncthreads();
  UNROLLED(j, 8) sum += partial[j];
  out[thread()] = bits(sum);
}
FOUR(reduce, 1, 2, 4, 8)

BODY(scan) {
  for (int i = thread(); i < n / N; i += threads()) {
    unsigned v[N];
    UNROLLED(j, N) v[j] = in[i + j * (n / N)];
    UNROLLED(step, 5) UNROLLED(j, N) {
      const unsigned below = __shfl_up_sync(lanes, v[j], 1 << step);
      if (threadIdx.x % 32 >= 1 << step) v[j] += below;
    }
    UNROLLED(j, N) out[i + j * (n / N)] = v[j];
  }
}
FOUR(scan, 1, 2, 4, 8)

BODY(transpose) {
  __shared__ unsigned tile[8 * N][33];
  const int x = threadIdx.x % 32, y = threadIdx.x / 32;
  for (int base = blockIdx.x * 256 * N; base + 256 * N <= n; base += threads() * N) {
    UNROLLED(j, N) tile[y + 8 * j][x] = in[base + 256 * j + threadIdx.x];
    __syncthreads();
    UNROLLED(j, N) out[base + 256 * j + threadIdx.x] = tile[x % (8 * N)][y + 8 * (j % 4)];
    __syncthreads();
  }
}
FOUR(transpose, 1, 2, 4, 8)

template <class T, int N>
__device__ __forceinline__ void product(const unsigned* in, unsigned* out, int n) {
  __shared__ T a[16][16 * N], b[16][16 * N];
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  T sum[N][N] = {};
  for (int k = 0; k < n >> 19; ++k) {
    UNROLLED(j, N) {
      a[y][x + 16 * j] = real(in[thread() + 4096 * k + 256 * j]);
      b[y][x + 16 * j] = real(in[threadIdx.x + 8192 * k + 256 * j]);
    }
    __syncthreads();
    UNROLLED(l, 16) UNROLLED(i, N) UNROLLED(j, N) sum[i][j] += a[l][y * N + i] * b[l][x * N + j];
    __syncthreads();
  }
  UNROLLED(i, N) {
    unsigned mixed = 0;
    UNROLLED(j, N) mixed = mixed * 3 + bits(sum[i][j]);
    out[thread() + i * threads()] = mixed;
  }
}
BODY(sgemm) { product<float, N>(in, out, n); }
BODY(dgemm) { product<double, N>(in, out, n); }
FOUR(sgemm, 1, 2, 4, 8)
FOUR(dgemm, 1, 2, 3, 4)

BODY(gravity) {
  __shared__ float4 bodies[256];
  const float4 own = {real(in[thread()]), real(in[thread() + 7]), real(in[thread() + 99]), real(in[thread() + 5])};
  bodies[threadIdx.x] = own;
  __syncthreads();
  float x = 0, y = 0, z = 0;
#pragma unroll N
  for (int j = 0; j < n >> 15; ++j) {
    const float4 other = bodies[j % 256];
    const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
    const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    const float force = other.w * inverse * inverse * inverse;
    x += dx * force, y += dy * force, z += dz * force;
  }
  out[thread()] = bits(x) ^ bits(y) ^ bits(z);
}
FOUR(gravity, 1, 2, 4, 8)

BODY(escape) {
  const float cx = real(in[thread()]) * 3, cy = real(in[thread() + 1]) * 2;
  float x = 0, y = 0;
  int step = 0;
  for (; step < n >> 15 && x * x + y * y < 4; ++step) {
    UNROLLED(j, N) {
      const float next = x * x - y * y + cx;
      y = 2 * x * y + cy, x = next;
    }
  }
  out[thread()] = step;
}
FOUR(escape, 1, 2, 3, 5)

BODY(hash) {
  unsigned s[N];
  UNROLLED(j, N) s[j] = in[thread() + j * 256];
  for (int round = 0; round < n >> 17; ++round) {
    UNROLLED(j, N) {
      const unsigned a = s[(j + 1) % N], b = s[(j + N - 1) % N];
      s[j] = __funnelshift_l(s[j], s[j], 5 + j) + (a & b | ~a & round) + __byte_perm(a, b, 0x2541) * 0x9e3779b9;
    }
  }
  UNROLLED(j, N) out[thread() + j * threads()] = s[j];
}
FOUR(hash, 2, 3, 5, 8)

BODY(integers) {
  unsigned long long a = in[thread()] * 0x100000001ull, b = in[thread() + 3] | 1;
  for (int round = 0; round < n >> 18; ++round) {
    if (N == 0) a = a * 6364136223846793005ull + __umul64hi(a, b << 20);
    if (N == 1) a += static_cast<unsigned>(a) / static_cast<unsigned>(b % 9973 + round + 1);
    if (N == 2) a = a * 31 + a % (b + round);
    if (N == 3) a = a * 5 + __popcll(a) + __clz(a) + __brev(a >> 7) + __dp4a(unsigned(a), unsigned(b), 1u);
  }
  out[thread()] = a ^ a >> 32;
}
FOUR(integers, 0, 1, 2, 3)

template <class T, int N>
__device__ __forceinline__ void functions(const unsigned* in, unsigned* out, int n) {
  T x = real(in[thread()]), sum = 0;
  // Some threads take the slow paths.
  const T scale = in[thread() + 1] % 512 == 0 ? 1e37f : 1;
  for (int round = 0; round < n >> 19; ++round, x += T(0.37)) {
    if (N == 0) sum += (sum + 3) / (x * scale) + sqrt(abs(x) / scale);
    if (N == 1) sum += sin(x * scale) * cos(x);
    if (N == 2) sum += exp(-x * x) + log(abs(x) + 1);
    if (N == 3) sum += pow(abs(x), T(1.3)) + erf(x) + atan2(x, sum);
  }
  out[thread()] = bits(sum);
}
BODY(single) { functions<float, N>(in, out, n); }
BODY(twice) { functions<double, N>(in, out, n); }
FOUR(single, 0, 1, 2, 3)
FOUR(twice, 0, 1, 2, 3)

BODY(halves) {
  __half2 v[N];
  UNROLLED(j, N) v[j] = __floats2half2_rn(real(in[thread() + j]), real(in[thread() + j + 64]));
  for (int round = 0; round < n >> 17; ++round) {
    UNROLLED(j, N) v[j] = __hmin2(__hfma2(v[j], v[(j + 1) % N], __float2half2_rn(0.2f)), __habs2(v[j]) + v[0]);
  }
  UNROLLED(j, N) out[thread() + j * threads()] = bits(__low2float(v[j]) + __high2float(v[j]));
}
FOUR(halves, 1, 2, 4, 7)

BODY(matrix) {
  __shared__ __align__(16) unsigned tile[2048];
  UNROLLED(j, 8) tile[threadIdx.x + 256 * j] = in[thread() + 256 * j] & 0xb7ffb7ff;
  __syncthreads();
  float c[4][4] = {};
  int d[4][4] = {};
  double e[4][2] = {};
  for (int round = 0; round < n >> 17; ++round) {
    unsigned a[4];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
                 : "r"(address(tile + (threadIdx.x + round * 32) % 512 * 4)));
    UNROLLED(j, 4) {
#define MMA(shape, kind, sum)                                                                \
  asm("mma.sync.aligned." shape " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"     \
      : kind(sum[j][0]), kind(sum[j][1]), kind(sum[j][2]), kind(sum[j][3])                   \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(a[j]), "r"(a[3 - j]))
      if (N == 0) MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f", c);
      if (N == 1) MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f", c);
      if (N == 2) MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r", d);
      if (N == 3) {
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
            : "+d"(e[j][0]), "+d"(e[j][1])
            : "d"(double(real(a[j]))), "d"(double(real(a[3 - j]))));
      }
    }
  }
  unsigned mixed = 0;
  UNROLLED(i, 4) UNROLLED(j, 4) mixed = mixed * 3 + bits(c[i][j]) + d[i][j] + bits(e[i][j / 2]);
  out[thread()] = mixed;
}
FOUR(matrix, 0, 1, 2, 3)

BODY(pipeline) {
  __shared__ uint4 stages[N][256];
  const auto copy = [&](int step) {
    const unsigned* from = in + (4 * (thread() + step * threads()) & n - 1);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.commit_group;" ::"r"(
                     address(&stages[step % N][threadIdx.x])), "l"(from) : "memory");
  };
  UNROLLED(step, N - 1) copy(step);
  unsigned sum = 0;
  for (int step = 0; step < n >> 19; ++step) {
    asm volatile("cp.async.wait_group %0;" ::"n"(N - 2) : "memory");
    __syncthreads();
    copy(step + N - 1);
    const uint4 v = stages[step % N][255 - threadIdx.x];
    sum = sum * 3 + (v.x ^ v.y) + v.z * v.w;
  }
  asm volatile("cp.async.wait_all;" ::: "memory");
  out[thread()] = sum;
}
FOUR(pipeline, 2, 3, 4, 6)

BODY(bulk) {
  __shared__ __align__(128) unsigned tile[256 * N];
  __shared__ unsigned long long gate;
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(address(&gate)) : "memory");
  }
  __syncthreads();
  for (int base = blockIdx.x * 256 * N, phase = 0; base + 256 * N <= n; base += threads() * N, phase ^= 1) {
    if (threadIdx.x == 0) {
      asm volatile(
          "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %3;"
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], %3, [%0];" ::"r"(
              address(&gate)), "r"(address(tile)), "l"(in + base), "n"(1024 * N) : "memory");
    }
    // Bounded, so that a fault gives a wrong result and no hang.
    for (int tries = 0, done = 0; !done && tries < 1000; ++tries) {
      asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
                   : "=r"(done) : "r"(address(&gate)), "r"(phase) : "memory");
    }
    UNROLLED(j, N) tile[threadIdx.x + 256 * j] = tile[threadIdx.x + 256 * j] * 3 + j;
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == 0) {
      asm volatile(
          "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;"
          "cp.async.bulk.wait_group.read 0;" ::"l"(out + base), "r"(address(tile)), "n"(1024 * N) : "memory");
    }
    __syncthreads();
  }
}
FOUR(bulk, 1, 2, 4, 8)

BODY(warpgroup) {
  __shared__ __align__(1024) unsigned tile[2048];
  UNROLLED(j, 8) tile[threadIdx.x + 256 * j] = in[thread() + 256 * j] & 0xb7ffb7ff;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  const unsigned long long descriptor = address(tile) >> 4 | 8ull << 16 | 16ull << 32;
  float c[8] = {};
  for (int round = 0; round < n >> 18; ++round) {
    UNROLLED(j, 8) asm volatile("" : "+f"(c[j]));
    asm volatile("wgmma.fence.sync.aligned;");
    UNROLLED(j, N) {
      asm volatile(
          "wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {%0,%1,%2,%3,%4,%5,%6,%7}, %8, %9, 1, 1, 1, 0, 0;"
          : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]), "+f"(c[4]), "+f"(c[5]), "+f"(c[6]), "+f"(c[7])
          : "l"(descriptor + 16 * j), "l"(descriptor + 128 + round % 8 * 16));
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
    UNROLLED(j, 8) asm volatile("" : "+f"(c[j]));
    UNROLLED(j, 8) c[j] *= 0.5f;
  }
  UNROLLED(j, 8) out[thread() + j * threads()] = bits(c[j]);
}
FOUR(warpgroup, 1, 2, 3, 4)

BODY(histogram) {
  __shared__ unsigned bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = thread(); i < n; i += threads()) {
    const unsigned word = in[i];
    UNROLLED(j, N) atomicAdd(&bins[word >> 8 * j & 255], j + 1);
  }
  __syncthreads();
  atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
  __threadfence();
  atomicMax(&out[256 + bins[threadIdx.x] % 4096], thread());
}
FOUR(histogram, 1, 2, 3, 4)

BODY(sort) {
  __shared__ unsigned keys[256 * N];
  UNROLLED(j, N) keys[threadIdx.x + 256 * j] = in[thread() + j * threads()];
  for (int size = 2; size <= 256 * N; size *= 2) {
    for (int stride = size / 2; stride > 0; stride /= 2) {
      __syncthreads();
      UNROLLED(j, N) {
        const int i = threadIdx.x + 256 * j, partner = i ^ stride;
        if (partner < i) continue;
        const unsigned a = keys[i], b = keys[partner];
        if ((a > b) == ((i & size) == 0)) keys[i] = b, keys[partner] = a;
      }
    }
  }
  __syncthreads();
  UNROLLED(j, N) out[thread() + j * threads()] = keys[threadIdx.x + 256 * j];
}
FOUR(sort, 1, 2, 4, 8)

BODY(chase) {
  unsigned at[N];
  UNROLLED(j, N) at[j] = thread() + j;
  for (int round = 0; round < n >> 20; ++round) UNROLLED(j, N) at[j] = in[at[j] % 65536] + round;
  UNROLLED(j, N) out[thread() + j * threads()] = at[j];
}
FOUR(chase, 1, 2, 4, 9)

__device__ __noinline__ unsigned looked_up(const unsigned* in, unsigned key) { return in[key % 4096] ^ key >> 3; }
__device__ __noinline__ unsigned rounded(unsigned key) { return __float2uint_rn(__expf(real(key)) * 1e6f); }

BODY(interpret) {
  unsigned value = in[thread()];
  for (int step = 0; step < n >> 18; ++step) {
    switch (in[step + threadIdx.x / N * 64] % 9) {
      case 0: value = value * 7 + step; break;
      case 1: value ^= value >> 5; break;
      case 2: value += looked_up(in, value); break;
      case 3: value = __brev(value) + 1; break;
      case 4: value ^= rounded(value); break;
      case 5: value += in[value % 1024]; break;
      case 6: value -= __popc(value) << 9; break;
      case 7: value = bits(real(value) * 3.7f) * 5; break;
      default: value = ~value;
    }
  }
  out[thread()] = value;
}
FOUR(interpret, 1, 8, 32, 256)

BODY(stack) {
  unsigned table[N];
  UNROLLED(j, N) table[j] = in[thread() + 32 * j];
  unsigned value = 0;
  for (int step = 0; step < n >> 18; ++step) {
    value += table[(step + blockIdx.x) % N];
    table[(step * 7 + threadIdx.x / 32) % N] ^= value;
  }
  out[thread()] = value;
}
FOUR(stack, 8, 12, 24, 32)

BODY(warp) {
  unsigned value = in[thread()];
  for (int step = 0; step < n >> 18; ++step) {
    if (N == 0) value = value * 3 + __ballot_sync(lanes, value & 64) + __any_sync(lanes, value % 97 == 0);
    if (N == 1) value = value * 5 + __match_any_sync(lanes, value >> 29);
    if (N == 2) value = value * 7 + __reduce_add_sync(lanes, value) + __reduce_max_sync(lanes, value ^ step);
    if (N == 3) value = value * 9 + __syncthreads_count(value & 256) + __shfl_sync(lanes, value, value >> 27);
  }
  out[thread()] = value;
}
FOUR(warp, 0, 1, 2, 3)

BODY(softmax) {
  for (int row = thread() / 32; (row + 1) * 32 * N <= n; row += threads() / 32) {
    float v[N], most = -1, sum = 0;
    UNROLLED(j, N) most = max(most, v[j] = real(in[(row * N + j) * 32 + threadIdx.x % 32]));
    UNROLLED(j, 5) most = max(most, __shfl_xor_sync(lanes, most, 1 << j));
    UNROLLED(j, N) sum += v[j] = __expf(v[j] - most);
    UNROLLED(j, 5) sum += __shfl_xor_sync(lanes, sum, 1 << j);
    UNROLLED(j, N) out[(row * N + j) * 32 + threadIdx.x % 32] = bits(v[j] / sum);
  }
}
FOUR(softmax, 1, 4, 8, 16)

// A tile of 128 by 128 for each block, and N by 8 results for each thread.
BODY(tiled) {
  __shared__ float4 a[8][32], b[8][32];
  float sums[N][8] = {};
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  for (int step = 0; step < n >> 19; ++step) {
    const uint4 words = reinterpret_cast<const uint4*>(in)[(thread() + step * 4096) & (n / 4 - 1)];
    __syncthreads();
    a[y / 2][threadIdx.x % 32] = {real(words.x), real(words.y), real(words.z), real(words.w)};
    b[y / 2][threadIdx.x % 32] = {real(words.w), real(words.z), real(words.x), real(words.y)};
    __syncthreads();
    UNROLLED(k, 8) {
      const float4 rows[2] = {a[k][y], a[k][y + 16]}, columns[2] = {b[k][x], b[k][x + 16]};
      UNROLLED(i, N) UNROLLED(j, 8) sums[i][j] += (&rows[0].x)[i] * (&columns[0].x)[j];
    }
  }
  UNROLLED(i, N) UNROLLED(j, 2) {
    const float* own = &sums[i][4 * j];
    if (const int at = thread() + (2 * i + j) * threads(); at < n / 4) reinterpret_cast<float4*>(out)[at] = {own[0], own[1], own[2], own[3]};
  }
}
KERNEL(tiled_4, tiled<4>) KERNEL(tiled_8, tiled<8>)

// The rounds of the ChaCha cipher, N double rounds to an iteration.
BODY(chacha) {
  unsigned s[16], sum = 0;
  UNROLLED(i, 16) s[i] = in[(thread() + i * threads()) & (n - 1)];
#pragma unroll 1
  for (int round = 0; round < (n >> 18) / N; ++round) UNROLLED(pass, 8 * N) {
    const int skew = pass / 4 % 2;
    unsigned &a = s[pass % 4], &b = s[4 + (pass + skew) % 4], &c = s[8 + (pass + 2 * skew) % 4], &d = s[12 + (pass + 3 * skew) % 4];
    a += b, d = __funnelshift_l(d ^ a, d ^ a, 16), c += d, b = __funnelshift_l(b ^ c, b ^ c, 12);
    a += b, d = __funnelshift_l(d ^ a, d ^ a, 8), c += d, b = __funnelshift_l(b ^ c, b ^ c, 7);
  }
  UNROLLED(i, 16) sum = sum * 31 + s[i];
  out[thread()] = sum;
}
KERNEL(chacha_1, chacha<1>) KERNEL(chacha_4, chacha<4>)
