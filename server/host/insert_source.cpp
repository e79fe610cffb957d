#include "server/host/insert_source.hpp"

#include <algorithm>

namespace warpsmith {

SourceInsertion insert_source(const Source& source, BuildOptions options, const BinaryFile& binary,
                              const std::string& wanted, const std::string& output) {
  if (source.pieces().empty() && has_errors(source.findings())) return {.findings = source.findings()};
  const std::optional<Arch> stated = options.arch ? options.arch : source.stated_arch();
  const bool binds = options.arch || std::ranges::any_of(source.pieces(), [](const PieceText& piece) {
                       return piece.context.arch.has_value();
                     });
  options.purpose = Purpose::assemble;
  options.target_arch = binds ? stated : target_arch(binary, stated ? stated : options.default_arch);
  Build build = build_source(source, options);
  SourceInsertion result{.findings = std::move(build.findings)};
  if (has_errors(result.findings)) return result;
  Diagnostics diagnostics;
  result.insertion = insert_into_binary(binary, build.take_program(), wanted, output, diagnostics);
  std::ranges::move(source.locate(std::move(diagnostics)), std::back_inserter(result.findings));
  return result;
}

}  // namespace warpsmith
