#include "server/host/system.hpp"

#if defined(__linux__) && (defined(__x86_64__) || defined(__aarch64__))
#include <fmt/format.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>
#include <vector>

namespace warpsmith {
namespace {

#ifdef __x86_64__
constexpr uint32_t native_calls = AUDIT_ARCH_X86_64;
#else
constexpr uint32_t native_calls = AUDIT_ARCH_AARCH64;
#endif

// Leaves memory, the streams that are already open, and exit. The child installs it once Perl has started.
std::string seccomp_filter() {
  std::vector<sock_filter> filter = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, native_calls, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
  };
  for (const uint32_t call : {SYS_write, SYS_close, SYS_brk, SYS_mmap, SYS_mremap, SYS_munmap, SYS_madvise,
                              SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_exit, SYS_exit_group}) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM));
  return {reinterpret_cast<const char*>(filter.data()), filter.size() * sizeof(sock_filter)};
}

}  // namespace

std::optional<Confinement> confinement() {
  return Confinement{
      fmt::format("{} {} {} {}", SYS_prctl, PR_SET_NO_NEW_PRIVS, PR_SET_SECCOMP, SECCOMP_MODE_FILTER),
      seccomp_filter()};
}

}  // namespace warpsmith
#else
std::optional<warpsmith::Confinement> warpsmith::confinement() { return std::nullopt; }
#endif
