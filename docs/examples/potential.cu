// The potential at each point from `count` unit charges on a line. The tutorial edits this kernel's code.
extern "C" __global__ void potential(const float* points, const float* charges, float* result, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float point = points[i];
  float sum = 0;
#pragma unroll 1
  for (int j = 0; j < count; ++j) {
    const float distance = charges[j] - point;
    sum += rsqrtf(distance * distance + 0.01f);
  }
  result[i] = sum;
}
