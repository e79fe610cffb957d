// One kernel with its forecast, and where its instructions stand in the user's files.
#pragma once

#include <map>

#include "core/cost/forecast.hpp"
#include "server/cli/kernel_input.hpp"

namespace warpsmith {

// The line that the user wrote for an instruction: that of `.loc`, or else that of the SASS source.
struct UserPlace {
  std::string name;   // of the file, as `.loc` has it
  std::string path;   // for people: from the current folder, if the file lies below that
  uint32_t line = 0;  // 0 in a binary without line information
};

class KernelReport {
 public:
  // `input` must outlive this.
  KernelReport(const InputKernel& input, std::shared_ptr<const KernelAnalysis> analysis, const Launch& launch,
               const Gpu* gpu);

  const InputKernel& input() const { return input_; }
  const KernelAnalysis& analysis() const { return *analysis_; }
  const Forecast& forecast() const { return forecast_; }

  UserPlace place(uint32_t instruction, SourceLine line) const;
  // "k.cu:14", or "offset 0x70".
  std::string place_text(uint32_t instruction, SourceLine line) const;

 private:
  const InputKernel& input_;
  std::shared_ptr<const KernelAnalysis> analysis_;
  Forecast forecast_;
  mutable std::map<std::string_view, std::string> paths_;
};

}  // namespace warpsmith
