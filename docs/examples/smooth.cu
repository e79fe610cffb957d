// Smooths the rows of a matrix: each output is a mix of its input and the output before it.
// A block is one warp and takes 32 rows. It moves them through a tile, 32 columns at a time.
extern "C" __global__ void smooth(float* __restrict__ out, const float* __restrict__ in, int width) {
  __shared__ float tile[32][32];
  const int lane = threadIdx.x;
  float last = 0;
  for (int left = 0; left < width; left += 32) {
    const int corner = blockIdx.x * 32 * width + left;
    for (int row = 0; row < 32; ++row) tile[row][lane] = in[corner + row * width + lane];
    __syncwarp();
    for (int column = 0; column < 32; ++column) {
      last = 0.9f * last + 0.1f * tile[lane][column];
      tile[lane][column] = last;
    }
    __syncwarp();
    for (int row = 0; row < 32; ++row) out[corner + row * width + lane] = tile[row][lane];
    __syncwarp();
  }
}
