// Twins for the kernels of slow.cu that have none there. Each mends one cause, to show what that one is worth.
#include <cuda_runtime.h>

template <class Real, bool Modulo>
__global__ void bias_gelu_mended(float* y, const float* x, const float* bias, long n, int cols) {
  for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    float v = x[i] + bias[Modulo ? i % cols : unsigned(i) % 1000];
    y[i] = Real(0.5) * v * (Real(1) + tanhf(Real(0.79788456) * (v + Real(0.044715) * v * v * v)));
  }
}
template __global__ void bias_gelu_mended<float, true>(float*, const float*, const float*, long, int);
template __global__ void bias_gelu_mended<double, false>(float*, const float*, const float*, long, int);

__global__ void __launch_bounds__(1024, 1) spilly_mended(float* c, const float* a, const float* b, int k) {
  float acc[36] = {};
#pragma unroll 1
  for (int i = 0; i < k; ++i) {
#pragma unroll
    for (int m = 0; m < 36; ++m)
      acc[m] += a[(i * 6 + m / 6) * 1024 + threadIdx.x] * b[(i * 6 + m % 6) * 1024 + threadIdx.x];
  }
#pragma unroll
  for (int m = 0; m < 36; ++m) c[m * 1024 + threadIdx.x] = acc[m];
}

__global__ void local_hist_mended(int* out, const unsigned char* in, int n) {
  int h[16] = {};
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    for (int j = 0; j < 16; ++j) h[j] += (in[i] & 15) == j;
  for (int j = 0; j < 16; ++j) atomicAdd(out + j, h[j]);
}

__global__ void scale4_mended(float4* __restrict__ y, const float4* __restrict__ x, float s) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 v = x[i];
  y[i] = make_float4(s * v.x, s * v.y, s * v.z, s * v.w);
}

// More threads fill the same buffer, or each thread starts its sum on another bank.
template <int Threads, int Skew>
__global__ void __launch_bounds__(Threads) lowocc_mended(float* y, const float* x) {
  __shared__ float buf[12288];
  for (int i = threadIdx.x; i < 12288; i += Threads) buf[i] = x[blockIdx.x * 12288 + i];
  __syncthreads();
  if (threadIdx.x >= 64) return;
  float s = 0;
  for (int i = 0; i < 192; ++i) s += buf[threadIdx.x * 192 + (i ^ (threadIdx.x & Skew))];
  y[blockIdx.x * 64 + threadIdx.x] = s;
}
template __global__ void lowocc_mended<512, 0>(float*, const float*);
template __global__ void lowocc_mended<64, 31>(float*, const float*);
