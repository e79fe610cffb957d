// Kernels of over 4,096 instructions, on which the scheduler saves rounds.
#include "../../../tools/differential/kernels.cuh"

// Keeps the compiler from turning a branch into guards.
__device__ __forceinline__ void pin(unsigned& value) { asm volatile("" : "+r"(value)); }

// An elimination whose steps are skipped by a mask, so that many loads have their use behind a branch.
BODY(skips) {
  __shared__ unsigned row[1024];
  unsigned sums[N], held[N];
  UNROLLED(i, 4) row[threadIdx.x + 256 * i] = in[(thread() + i * threads()) & (n - 1)];
  UNROLLED(i, N) sums[i] = held[i] = thread() + i;
  __syncthreads();
  const unsigned mask = row[blockIdx.x % 1024] | row[1023 - blockIdx.x % 1024];
  UNROLLED(step, 1600 / N) {
    if (mask >> step % 31 & 1) UNROLLED(i, N) held[i] = static_cast<volatile unsigned*>(row)[(threadIdx.x + step * N + i) % 1024];
    if (mask >> (step + 7) % 29 & 1) UNROLLED(i, N) pin(sums[i] = (sums[i] ^ held[i]) * 5 + step);
  }
  unsigned total = 0;
  UNROLLED(i, N) total = total * 31 + sums[i];
  out[thread()] = total;
}
FOUR(skips, 10, 16, 32, 64)

// Each division may call the library's slow path.
BODY(divisions) {
  float v[N];
  UNROLLED(i, N) v[i] = real(in[(thread() + i * threads()) & (n - 1)]);
  UNROLLED(step, 400 / N) UNROLLED(i, N) v[i] = real(in[(thread() + 64 * step + i) & (n - 1)]) / (v[i] * v[i] + 1e-38f * step) + 0.25f;
  unsigned total = 0;
  UNROLLED(i, N) total = total * 31 + bits(v[i]);
  out[thread()] = total;
}
FOUR(divisions, 1, 2, 4, 8)

// Stores whose sources are overwritten late or never.
BODY(stores) {
  __shared__ unsigned slots[N][256];
  unsigned v[N];
  UNROLLED(i, N) slots[i][threadIdx.x] = v[i] = in[(thread() + i * threads()) & (n - 1)];
  const unsigned mask = in[blockIdx.x];
  UNROLLED(step, 1500 / N) {
    if (mask >> step % 32 & 1) {
      UNROLLED(i, N) static_cast<volatile unsigned*>(slots[(i + step) % N])[threadIdx.x] = v[i];
    } else {
      UNROLLED(i, N) v[i] = v[i] * 3 + static_cast<volatile unsigned*>(slots[i])[threadIdx.x];
    }
  }
  unsigned total = 0;
  UNROLLED(i, N) total = total * 31 + v[i] + slots[i][threadIdx.x];
  out[thread()] = total;
}
FOUR(stores, 10, 16, 24, 40)
