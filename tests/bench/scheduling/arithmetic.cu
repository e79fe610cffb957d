// Arithmetic-bound kernels that judge `optimize`. Nothing is tuned on them. Those whose names start with `f` are FP32.
#include "../../../tools/differential/kernels.cuh"

#define OWN(name) KERNEL(name, name##_body<0>)
#define ROUNDS(count) _Pragma("unroll 1") for (int round = 0; round < n / (count); ++round)
#define INPUT(i) in[thread() + (i) % 8 * threads()]

BODY(f_chebyshev_body) {
  float c[24], total = 0;
  UNROLLED(i, 24) c[i] = real(INPUT(i) * (i + 1));
  ROUNDS(16) {
    float x = round * 1e-3f - 0.4f, b1 = 0, b2 = 0;
    UNROLLED(i, 24) {
      float b = 2 * x * b1 + (c[i] - b2);
      b2 = b1, b1 = b;
    }
    total += b1 - x * b2;
  }
  out[thread()] = bits(total);
}
OWN(f_chebyshev)

BODY(f_fir_body) {
  __shared__ float signal[256 * 9 + 64];
  float taps[16], sums[8] = {};
  for (int i = threadIdx.x; i < 256 * 9 + 64; i += 256) signal[i] = real(in[blockIdx.x * 256 + i]);
  UNROLLED(i, 16) taps[i] = real(INPUT(i) + i * 0x1234567);
  __syncthreads();
  ROUNDS(64) {
    float window[23];
    UNROLLED(i, 23) window[i] = signal[threadIdx.x * 9 + i + round % 32];
    UNROLLED(t, 16) UNROLLED(i, 8) sums[i] += taps[t] * window[i + t];
  }
  UNROLLED(i, 8) out[thread() + i * threads()] = bits(sums[i]);
}
OWN(f_fir)

BODY(f_convolve_body) {
  float w[3][3], tile[6][6];
  UNROLLED(i, 9) w[i / 3][i % 3] = real(INPUT(i) * 3 + i) * 0.2f;
  UNROLLED(i, 36) tile[i / 6][i % 6] = real(INPUT(i) * (2 * i + 1));
  ROUNDS(64) {
    float next[4][4];
    UNROLLED(i, 16) {
      next[i / 4][i % 4] = 0;
      UNROLLED(k, 9) next[i / 4][i % 4] += w[k / 3][k % 3] * tile[i / 4 + k / 3][i % 4 + k % 3];
    }
    UNROLLED(i, 16) tile[i / 4 + 1][i % 4 + 1] = next[i / 4][i % 4];
  }
  UNROLLED(i, 4) out[thread() + i * threads()] = bits(tile[i + 1][i + 1]);
}
OWN(f_convolve)

BODY(f_transforms_body) {
  float m[4][4], v[4][4];
  UNROLLED(i, 16) m[i / 4][i % 4] = real(INPUT(i) * (i + 3)) + (i % 5 == 0 ? 0.6f : 0), v[i / 4][i % 4] = real(INPUT(i) + i);
  ROUNDS(32) {
    UNROLLED(p, 4) {
      float r[4];
      UNROLLED(i, 4) r[i] = m[i][0] * v[p][0] + m[i][1] * v[p][1] + m[i][2] * v[p][2] + m[i][3] * v[p][3];
      UNROLLED(i, 4) v[p][i] = r[i];
    }
  }
  UNROLLED(p, 4) out[thread() + p * threads()] = bits(v[p][0] + v[p][1] + v[p][2] + v[p][3]);
}
OWN(f_transforms)

BODY(f_butterflies_body) {
  float2 z[16], w[8];
  UNROLLED(i, 16) z[i] = {real(INPUT(i) * (i + 1)), real(INPUT(i + 3) + i)};
  UNROLLED(i, 8) w[i] = {real(INPUT(i) * 7), real(INPUT(i) * 11)};
  ROUNDS(128) {
    UNROLLED(stage, 4) UNROLLED(k, 8) {
      int half = 1 << stage, a = k / half * 2 * half + k % half, b = a + half;
      float2 t = w[k % half * (8 / half)], u = z[a];
      t = {t.x * z[b].x - t.y * z[b].y, t.x * z[b].y + t.y * z[b].x};
      z[a] = {u.x + t.x, u.y + t.y}, z[b] = {u.x - t.x, u.y - t.y};
    }
  }
  UNROLLED(i, 8) out[thread() + i * threads()] = bits(z[i].x + z[i + 8].y);
}
OWN(f_butterflies)

BODY(f_lennard_jones_body) {
  __shared__ float4 others[256];
  float3 p[2], force[2] = {};
  UNROLLED(i, 2) p[i] = {real(INPUT(i)), real(INPUT(i + 2)), real(INPUT(i + 4))};
  others[threadIdx.x] = {real(INPUT(6)) * 9, real(INPUT(7)) * 9, real(INPUT(6) * 5) * 9, 1};
  __syncthreads();
#pragma unroll 4
  for (int j = 0; j < n / 16; ++j) UNROLLED(i, 2) {
      float4 q = others[j % 256];
      float dx = q.x - p[i].x, dy = q.y - p[i].y, dz = q.z - p[i].z;
      float r2 = __fdividef(1, dx * dx + dy * dy + dz * dz + q.w), r6 = r2 * r2 * r2, f = r2 * r6 * (48 * r6 - 24);
      force[i].x += f * dx, force[i].y += f * dy, force[i].z += f * dz;
    }
  UNROLLED(i, 2) out[thread() + i * threads()] = bits(force[i].x + force[i].y + force[i].z);
}
OWN(f_lennard_jones)

BODY(f_lorenz_body) {
  float3 s = {real(INPUT(0)), real(INPUT(1)), real(INPUT(2))};
  const float sigma = 10 + real(INPUT(3)), rho = 28 + real(INPUT(4)), beta = 2.6f + real(INPUT(5)), h = 0.002f + real(INPUT(6)) * 1e-3f;
  const auto slope = [&](float3 k, float step) {
    float3 a = {s.x + step * k.x, s.y + step * k.y, s.z + step * k.z};
    return float3{sigma * (a.y - a.x), a.x * (rho - a.z) - a.y, a.x * a.y - beta * a.z};
  };
  ROUNDS(16) {
    float3 a = slope({}, 0), b = slope(a, h / 2), c = slope(b, h / 2), d = slope(c, h);
    s.x += h / 8 * (a.x + 2 * b.x + 2 * c.x + d.x), s.y += h / 8 * (a.y + 2 * b.y + 2 * c.y + d.y), s.z += h / 8 * (a.z + 2 * b.z + 2 * c.z + d.z);
  }
  out[thread()] = bits(s.x + s.y + s.z);
}
OWN(f_lorenz)

BODY(f_distances_body) {
  __shared__ float centres[64][16];
  float point[16], best = 1e9f;
  for (int i = threadIdx.x; i < 1024; i += 256) centres[i / 16][i % 16] = real(in[i]);
  UNROLLED(i, 16) point[i] = real(INPUT(i) * (i + 1));
  __syncthreads();
#pragma unroll 2
  for (int c = 0; c < n / 16; ++c) {
    float sum = 0;
    UNROLLED(i, 16) sum += (point[i] - centres[c % 64][i]) * (point[i] - centres[c % 64][i]);
    best = fminf(best, sum + c);
  }
  out[thread()] = bits(best);
}
OWN(f_distances)

BODY(f_perceptron_body) {
  __shared__ float weights[16][16];
  float x[2][16];
  weights[threadIdx.x / 16][threadIdx.x % 16] = real(in[threadIdx.x]) * 1.2f;
  UNROLLED(i, 32) x[i / 16][i % 16] = real(INPUT(i) * (i + 1));
  __syncthreads();
  ROUNDS(256) {
    float y[2][16] = {};
    UNROLLED(o, 16) UNROLLED(i, 16) UNROLLED(s, 2) y[s][o] += weights[(o + round) % 16][i] * x[s][i];
    UNROLLED(i, 32) x[i / 16][i % 16] = fmaxf(y[i / 16][i % 16], -0.5f);
  }
  UNROLLED(i, 8) out[thread() + i * threads()] = bits(x[0][i] + x[1][i + 8]);
}
OWN(f_perceptron)

__device__ unsigned right(unsigned word, int count) { return word >> count | word << (32 - count); }

BODY(i_sha256_body) {
  unsigned s[8], w[16];
  UNROLLED(i, 16) w[i] = INPUT(i) + i, s[i % 8] = w[i] * 3;
  ROUNDS(512) UNROLLED(t, 16) {
    unsigned p = w[(t + 1) % 16], q = w[(t + 14) % 16], a = s[(16 - t) % 8], e = s[(20 - t) % 8];
    w[t] += (right(p, 7) ^ right(p, 18) ^ p >> 3) + w[(t + 9) % 16] + (right(q, 17) ^ right(q, 19) ^ q >> 10);
    unsigned first = s[(23 - t) % 8] + (right(e, 6) ^ right(e, 11) ^ right(e, 25)) + ((e & s[(21 - t) % 8]) ^ (~e & s[(22 - t) % 8])) + w[t] + 0x428a2f98 * (t + 1);
    unsigned b = s[(17 - t) % 8], c = s[(18 - t) % 8];
    s[(19 - t) % 8] += first;
    s[(23 - t) % 8] = first + (right(a, 2) ^ right(a, 13) ^ right(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
  }
  UNROLLED(i, 8) out[thread() + i * threads()] = s[i];
}
OWN(i_sha256)

BODY(i_philox_body) {
  unsigned sum = 0, key = INPUT(0);
  ROUNDS(64) {
    uint4 c = {unsigned(round), unsigned(thread()), sum, 7};
    UNROLLED(r, 10) c = {__umulhi(0xcd9e8d57, c.z) ^ c.y ^ (key + r * 0x9e3779b9), 0xcd9e8d57 * c.z, __umulhi(0xd2511f53, c.x) ^ c.w ^ (key + r * 0xbb67ae85), 0xd2511f53 * c.x};
    sum += c.x ^ c.y ^ c.z ^ c.w;
  }
  out[thread()] = sum;
}
OWN(i_philox)

BODY(i_long_product_body) {
  unsigned a[8], b[8];
  UNROLLED(i, 8) a[i] = INPUT(i), b[i] = INPUT(i) * 0x9e3779b9 | 1;
  ROUNDS(256) {
    unsigned r[16] = {};
    UNROLLED(i, 8) {
      unsigned long long carry = 0;
      UNROLLED(j, 8) r[i + j] = carry += (unsigned long long)a[i] * b[j] + r[i + j], carry >>= 32;
      r[i + 8] = carry;
    }
    UNROLLED(i, 8) a[i] = r[i] + r[i + 8];
  }
  UNROLLED(i, 8) out[thread() + i * threads()] = a[i];
}
OWN(i_long_product)

BODY(i_alignment_body) {
  int score[16] = {}, gap[16] = {}, best = 0;
  unsigned letters = INPUT(0), other = INPUT(1);
  ROUNDS(128) {
    int diagonal = 0, left = 0;
    UNROLLED(i, 16) {
      int match = diagonal + ((letters >> 2 * i ^ other) & 3 ? -1 : 3);
      gap[i] = max(gap[i] - 1, score[i] - 4), diagonal = score[i];
      left = score[i] = max(max(match, 0), max(gap[i], left - 2));
      best = max(best, left);
    }
    other = other * 1664525 + 1013904223;
  }
  out[thread()] = best;
}
OWN(i_alignment)

BODY(h_polynomials_body) {
  __half2 c[12], x[4], total = {};
  UNROLLED(i, 12) c[i] = __floats2half2_rn(real(INPUT(i) * (i + 1)), real(INPUT(i) + i));
  UNROLLED(i, 4) x[i] = c[i] * c[i + 4];
  ROUNDS(32) UNROLLED(p, 4) {
    __half2 v = c[0];
    UNROLLED(i, 11) v = __hfma2(v, x[p], c[i + 1]);
    x[p] = v * c[p], total += v;
  }
  out[thread()] = __half_as_ushort(total.x) | __half_as_ushort(total.y) << 16;
}
OWN(h_polynomials)

BODY(d_legendre_body) {
  double c[8], total = 0;
  UNROLLED(i, 8) c[i] = real(INPUT(i));
  ROUNDS(64) {
    double x = round * 1e-3 + c[0], before = 1, now = x;
    UNROLLED(i, 16) {
      double next = (2 * i + 3.0) / (i + 2) * x * now - (i + 1.0) / (i + 2) * before;
      before = now, now = next, total += c[i % 8] * now;
    }
  }
  out[thread()] = bits(total);
}
OWN(d_legendre)
