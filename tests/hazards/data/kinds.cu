// Kernels for the mutation run: loops, uniform registers, overwritten sources, LDGSTS and warpgroup MMA.
// Each runs as one block of 128 threads on 64 KiB of input and of output.
//   nvcc -arch sm_90a -cubin kinds.cu -o kinds.sm_90.cubin
#include <cstdint>

#define KERNEL(name) \
  extern "C" __global__ void __launch_bounds__(128) name(const uint32_t* in, uint32_t* out, int rounds, uint32_t seed)

__device__ float unit(uint32_t bits) { return __uint_as_float(bits & 0x007fffff | 0x3f800000); }
__device__ uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

KERNEL(loop_prefetch) {
  uint32_t next = in[threadIdx.x], sum = seed;
#pragma unroll 1
  for (int i = 1; i <= rounds; ++i) {
    const uint32_t now = next;
    next = in[threadIdx.x + 128 * i];
    sum = (sum ^ now) * 0x9e3779b9 + (sum >> 7);
  }
  out[threadIdx.x] = sum + next;
}

KERNEL(loop_nested) {
  uint32_t x = in[threadIdx.x];
  double d = unit(in[threadIdx.x + 128]);
#pragma unroll 1
  for (int i = 0; i < rounds; ++i) {
#pragma unroll 1
    for (int j = 0; j <= i; ++j) x = __popc(x) + __shfl_xor_sync(~0u, x * 5, 3);
    d = d * 0.75 + unit(x);
    x ^= __double2loint(d);
  }
  out[threadIdx.x] = x;
}

KERNEL(loop_branches) {
  uint32_t x = in[threadIdx.x];
#pragma unroll 1
  for (int i = 0; i < rounds; ++i) {
    if (i & 1) {
      x += __float_as_uint(__sinf(unit(x))) + ((volatile const uint32_t*)in)[threadIdx.x + 256];
      ((volatile uint32_t*)out)[threadIdx.x + 128] = x;
    } else if (i & 2) {
      x = __brev(x) * __reduce_add_sync(~0u, x);
    }
    x = x * x + i;
  }
  out[threadIdx.x] = x;
}

KERNEL(uniform_chain) {
  uint32_t x = in[threadIdx.x], u = seed, v = seed * 3;
#pragma unroll 1
  for (int i = 0; i < rounds; ++i) {
    u = u * 0x41c64e6d + v;
    v = (v << 3) + (u >> 5) ^ i;
    v = u > v ? v + 77 : u & 0xff00ff;
    x = x * u + v;
  }
  out[threadIdx.x] = x;
}

KERNEL(uniform_wide) {
  uint32_t x = in[threadIdx.x];
  uint64_t u = seed + blockIdx.x;
#pragma unroll 1
  for (int i = 0; i < rounds; ++i) {
    u = u * 0x5851f42d4c957f2dull + (u >> 29);
    x = (x ^ uint32_t(u)) + uint32_t(u >> 32);
    x += __ballot_sync(~0u, x & 4) * 3 + __reduce_max_sync(~0u, x);
  }
  out[threadIdx.x] = x;
}

KERNEL(overwritten_global) {
  uint4 x = ((const uint4*)in)[threadIdx.x];
#pragma unroll 1
  for (int i = 0; i < rounds; ++i) {
#pragma unroll
    for (int j = 0; j < 3; ++j) {
      asm volatile("st.volatile.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(out + 4 * threadIdx.x + 512 * j), "r"(x.x),
                   "r"(x.y), "r"(x.z), "r"(x.w));
      x = {x.x + 1, x.y ^ seed, x.z + 3, x.w ^ 0x55};
    }
  }
}

KERNEL(overwritten_shared) {
  __shared__ volatile uint32_t cells[8][128];
  uint32_t x = in[threadIdx.x], sum = 0;
#pragma unroll 1
  for (int i = 0; i < rounds; ++i) {
#pragma unroll
    for (int j = 0; j < 8; ++j) cells[j][threadIdx.x] = x = x * 3 + j;
    atomicAdd(out + 128 + threadIdx.x, x++);
#pragma unroll
    for (int j = 0; j < 8; ++j) sum = sum * 5 + cells[j][threadIdx.x];
  }
  out[threadIdx.x] = sum;
}

__device__ void copy(const volatile void* to, const uint32_t* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared_address((const void*)to)), "l"(from) : "memory");
  asm volatile("cp.async.commit_group;" ::: "memory");
}
template <int remaining>
__device__ void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(remaining) : "memory");
}

KERNEL(copy_groups) {
  __shared__ volatile uint32_t cells[3][128];
  for (int j = 0; j < 3; ++j) copy(&cells[j][threadIdx.x], in + threadIdx.x + 4096 * j);
  await_copies<2>();
  uint32_t x = cells[0][threadIdx.x];
  await_copies<1>();
  x = x * 3 + cells[1][threadIdx.x];
  await_copies<0>();
  out[threadIdx.x] = x * 3 + cells[2][threadIdx.x];
  await_copies<0>();
}

KERNEL(copy_pipeline) {
  __shared__ volatile uint32_t cells[2][128];
  uint32_t x = seed;
  copy(&cells[0][threadIdx.x], in + threadIdx.x);
#pragma unroll 1
  for (int i = 0; i < rounds; ++i) {
    copy(&cells[1][threadIdx.x], in + threadIdx.x + 256 * i + 128);
    await_copies<1>();
    x = x * 3 + cells[0][threadIdx.x];
    copy(&cells[0][threadIdx.x], in + threadIdx.x + 256 * i + 256);
    await_copies<1>();
    x = x * 5 + cells[1][threadIdx.x];
  }
  out[threadIdx.x] = x;
  await_copies<0>();
}

#define FENCE(text) asm volatile(text ::: "memory")
#define PIN(d) asm volatile("" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])::"memory")

// Fills a tile with halves between 1 and 2, and returns its descriptor.
__device__ uint64_t make_tile(const uint32_t* in) {
  __shared__ alignas(128) uint32_t tile[1024];
  for (int j = 0; j < 8; ++j) tile[threadIdx.x + 128 * j] = in[threadIdx.x + 128 * j] & 0x03ff03ff | 0x3c003c00;
  FENCE("fence.proxy.async;");
  __syncthreads();
  return (shared_address(tile) & 0x3ffff) >> 4 | 8ull << 16 | 16ull << 32;
}

__device__ void multiply(float (&d)[4], uint64_t a, uint64_t b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
               : "l"(a), "l"(b));
}

KERNEL(mma_groups) {
  const uint64_t tile = make_tile(in);
  float d[4], e[4];
  for (int j = 0; j < 4; ++j) d[j] = e[3 - j] = unit(in[threadIdx.x + 1024 + 128 * j]);
  PIN(d);
  PIN(e);
  FENCE("wgmma.fence.sync.aligned;");
  multiply(d, tile, tile);
  FENCE("wgmma.commit_group.sync.aligned;");
  multiply(e, tile, tile + 16);
  FENCE("wgmma.commit_group.sync.aligned;");
  FENCE("wgmma.wait_group.sync.aligned 1;");
  PIN(d);
  out[threadIdx.x] = __float_as_uint(d[0] * d[1] + d[2] * d[3]);
  FENCE("wgmma.wait_group.sync.aligned 0;");
  PIN(e);
  out[threadIdx.x + 128] = __float_as_uint(e[0] * e[1] + e[2] * e[3]);
  FENCE("wgmma.wait_group.sync.aligned 0;");
}

KERNEL(mma_registers) {
  const uint64_t tile = make_tile(in);
  float d[4] = {};
  uint32_t x = in[threadIdx.x + 1024];
#pragma unroll 1
  for (int i = 0; i < rounds; ++i) {
    uint32_t a[4];
    for (int j = 0; j < 4; ++j) a[j] = (x >> j) & 0x03ff03ff | 0x3c003c00;
    for (int j = 0; j < 4; ++j) d[j] *= 0.5f;
    asm volatile("" : "+r"(a[0]), "+r"(a[1]), "+r"(a[2]), "+r"(a[3])::"memory");
    PIN(d);
    FENCE("wgmma.fence.sync.aligned;");
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, {%4, %5, %6, %7}, %8, 1, 1, 1, 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(tile));
    FENCE("wgmma.commit_group.sync.aligned;");
    FENCE("wgmma.wait_group.sync.aligned 0;");
    PIN(d);
    x = x * 7 + __float_as_uint(d[0] + d[3]);
  }
  out[threadIdx.x] = x + __float_as_uint(d[1] + d[2]);
  FENCE("wgmma.wait_group.sync.aligned 0;");
}
