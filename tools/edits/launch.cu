// Launches the kernel of tests/fixtures/add.cu with <<< >>>, and prints what it makes of 3 and 4.
#include <cstdio>

#include "../../tests/fixtures/add.cu"

int main() {
  float host[3] = {3, 4, 0};
  float* device = nullptr;
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
  add<<<1, 32>>>(device, device + 1, device + 2, 1);
  const cudaError_t error = cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  std::printf("%g %s\n", host[2], cudaGetErrorString(error));
}
