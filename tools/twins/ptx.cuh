// PTX that CUDA C++ has no words for. These are macros, so that line tables name the line that uses them.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>

#define SHARED_ADDRESS(pointer) static_cast<uint32_t>(__cvta_generic_to_shared(pointer))
#define CP_ASYNC_16(to, from) \
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(SHARED_ADDRESS(to)), "l"(from) : "memory")
#define CP_ASYNC(bytes, to, from) \
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(SHARED_ADDRESS(to)), "l"(from), "n"(bytes) : "memory")
#define CP_ASYNC_COMMIT() asm volatile("cp.async.commit_group;" ::: "memory")
#define CP_ASYNC_WAIT(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")
#define LDMATRIX_X4(r, from) \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(SHARED_ADDRESS(from)) : "memory")
#define LDMATRIX_X2_TRANS(r, from) \
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" \
               : "=r"(r[0]), "=r"(r[1]) : "r"(SHARED_ADDRESS(from)) : "memory")
#define MMA_16816(c, a, b0, b1) \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
