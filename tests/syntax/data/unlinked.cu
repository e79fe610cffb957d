// The listings unlinked.* are of `nvcc -cubin -rdc=true`, by `nvdisasm -c -hex` and `cuobjdump -sass`, with
// runs of blanks squeezed.
__device__ int table[64];
extern __device__ int outside(int);

extern "C" __device__ __noinline__ int pick(int k, int v) {
  switch (k) {
    case 0: return v * 3;
    case 1: return table[v];
    case 2: return v ^ 77;
    case 3: return v / 7;
    case 4: return __popc(v);
    case 5: return v * v;
    case 6: return __brev(v);
    default: return 0;
  }
}

extern "C" __global__ void caller(int* a) {
  __shared__ int s[32];
  s[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  a[0] = outside(pick(s[0], s[1]));
}
