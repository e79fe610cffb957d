#include "server/cli/kernel_report.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "core/program/print.hpp"

namespace warpsmith {
namespace {

std::string from_current_folder(const std::string& path) {
  std::error_code ignored;
  const std::string relative = std::filesystem::path(path).lexically_normal().lexically_relative(
      std::filesystem::current_path(ignored));
  return relative.empty() || relative.starts_with("..") ? path : relative;
}

}  // namespace

KernelReport::KernelReport(const InputKernel& input, std::shared_ptr<const KernelAnalysis> analysis,
                           const Launch& launch, const Gpu* gpu)
    : input_(input),
      analysis_(std::move(analysis)),
      forecast_(warpsmith::forecast(*analysis_, launch, gpu)) {}

UserPlace KernelReport::place(uint32_t instruction, SourceLine line) const {
  if (line.line == 0) {
    const InstructionSource& source = analysis()[instruction].source;
    const std::string file = source.file.empty() ? input_.file : std::string(source.file.view());
    return {file, file, source.line};
  }
  const auto [entry, added] = paths_.try_emplace(line.file);
  if (added) entry->second = from_current_folder(input_.source_path(line.file));
  if (entry->second.empty()) entry->second = line.file;
  return {std::string(line.file), entry->second, line.line};
}

std::string KernelReport::place_text(uint32_t instruction, SourceLine line) const {
  const UserPlace at = place(instruction, line);
  return at.line == 0 ? position_text(analysis()[instruction]) : fmt::format("{}:{}", at.path, at.line);
}

}  // namespace warpsmith
