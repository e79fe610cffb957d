// What the CUDA kernels of the differential test share. Each runs in blocks of 256 threads, reads random words,
// writes at most n words, and gives the same output on every run. n is a power of two.
#pragma once

#include <cuda_fp16.h>

#define KERNEL(name, ...)                                                                            \
  extern "C" __global__ void __launch_bounds__(256) name(const unsigned* in, unsigned* out, int n) { \
    __VA_ARGS__(in, out, n);                                                                         \
  }
#define FOUR(name, a, b, c, d) \
  KERNEL(name##_##a, name<a>) KERNEL(name##_##b, name<b>) KERNEL(name##_##c, name<c>) KERNEL(name##_##d, name<d>)
#define BODY(name) \
  template <int N> \
  __device__ __forceinline__ void name(const unsigned* __restrict__ in, unsigned* __restrict__ out, int n)
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

constexpr unsigned lanes = ~0u;
__device__ int thread() { return blockIdx.x * 256 + threadIdx.x; }
__device__ int threads() { return gridDim.x * 256; }
__device__ float real(unsigned word) { return __uint_as_float(word >> 9 | 0x3f800000) - 1.5f; }
__device__ unsigned bits(float value) { return __float_as_uint(value); }
__device__ unsigned bits(double value) { return __double2loint(value) ^ __double2hiint(value); }
__device__ unsigned address(const void* shared) { return __cvta_generic_to_shared(shared); }
