// One kernel with its forecast and its profile, and where its instructions stand in the user's files.
#pragma once

#include "core/cost/forecast.hpp"
#include "core/views/profile.hpp"
#include "core/views/quoted_files.hpp"
#include "server/cli/kernel_input.hpp"

namespace warpsmith {

// The line that the user wrote for an instruction: that of `.loc`, or else that of the SASS source.
struct UserPlace {
  std::string name;   // of the file, as `.loc` has it
  std::string path;   // from the current folder, if the file lies below that
  uint32_t line = 0;  // 0 in a binary without line information
};

struct KernelReport {
  const InputKernel* input = nullptr;
  std::shared_ptr<const KernelAnalysis> analysis;
  QuotedFiles files;  // without their text, until read_quoted_files()
  Forecast forecast;
  std::optional<KernelProfile> profile;

  UserPlace place(uint32_t instruction, SourceLine line) const;
  // "k.cu:14", or "offset 0x70".
  std::string place_text(uint32_t instruction, SourceLine line) const;
};

// With no forecast yet. It refers to `input`.
KernelReport load_kernel(const InputKernel& input);
// What the options leave out of the launch comes from the project file. Throws Error, naming the kernel, if
// the launch does not suit it.
void add_forecast(KernelReport& report, const ForecastOptions& options);

}  // namespace warpsmith
