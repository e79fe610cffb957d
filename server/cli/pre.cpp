#include "server/cli/pre.hpp"

#include "core/pipeline/expanded_text.hpp"
#include "server/host/files.hpp"
#include "server/host/outputs.hpp"

namespace warpsmith {

int run_pre(const PreOptions& options) {
  LoadedSource loaded = load_source(options.input, options.source);
  refuse_to_replace(*loaded.source, options.output);
  loaded.options.trace = options.debug;
  loaded.options.force = true;  // hazards are errors where the output is assembled
  const std::optional<Build> build = build_or_report(loaded, Purpose::expand);
  if (!build) return 1;
  write_file(options.output, expanded_text(*loaded.source, *build));
  return 0;
}

}  // namespace warpsmith
