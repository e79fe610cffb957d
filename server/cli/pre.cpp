#include "server/cli/pre.hpp"

#include <sys/stat.h>

#include "core/pipeline/expanded_text.hpp"
#include "core/text/error.hpp"
#include "server/host/files.hpp"

namespace warpsmith {
namespace {

bool is_same_file(const std::string& a, const std::string& b) {
  struct stat first{};
  struct stat second{};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 && S_ISREG(first.st_mode) &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

int run_pre(const PreOptions& options) {
  LoadedSource loaded = load_source(options.input, options.source);
  for (const SourceFile& file : loaded.source->files()) {
    if (is_same_file(file.path, options.output)) {
      throw Error("the expanded text would overwrite its source " + file.path + "; name another output");
    }
  }
  loaded.options.trace = options.debug;
  loaded.options.force = true;  // hazards are errors where the output is assembled
  const std::optional<Build> build = build_or_report(loaded, Purpose::expand);
  if (!build) return 1;
  write_file(options.output, expanded_text(*loaded.source, *build));
  return 0;
}

}  // namespace warpsmith
