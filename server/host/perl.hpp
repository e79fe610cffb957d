// Embedded Perl, run by a child `perl` that can only compute: an opcode mask rejects the operations on
// files, processes and sockets, and a seccomp filter stops whatever gets past the mask. Where there is no
// such filter, only trusted sources run.
#pragma once

#include "core/expand/perl.hpp"

namespace warpsmith {

struct PerlLimits {
  int time_ms = 5'000;
  size_t memory_bytes = size_t{1} << 30;
  size_t output_bytes = size_t{64} << 20;
  bool trusted = false;  // as it also is if WARPSMITH_TRUST_PERL is 1
};

PerlReply run_perl(const PerlRequest& request, const PerlLimits& limits = {});

// `run`, by default run_perl(), behind a memory of the latest requests, which copies of the function share.
// Thread-safe: a request that is already running is waited for.
RunPerl remembering_perl(RunPerl run = {});

}  // namespace warpsmith
