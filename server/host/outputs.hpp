// What an output may replace, for the command line and the language server alike.
#pragma once

#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/pipeline/build.hpp"

namespace warpsmith {

// The command can go on if the user names an output.
class OutputInTheWay : public Error {
 public:
  using Error::Error;
};

// Throws Error if the output is that input, under any name.
void refuse_to_replace(const std::string& input, const std::string& output);
// The same for the source, its includes and its project file. With `in_place` the source itself may be
// replaced.
void refuse_to_replace(const Source& source, const std::string& output, bool in_place = false);

// Assembles the source into `output`, unless a finding is an error. If that is empty it becomes the source's
// name with .cubin, and may replace only an earlier result of assembling: else this throws OutputInTheWay.
Assembly assemble_to_file(const Source& source, const BuildOptions& options, std::string& output);

}  // namespace warpsmith
