// From a source into a binary on disk, for the command line and the language server alike.
#pragma once

#include <string>
#include <vector>

#include "core/pipeline/build.hpp"
#include "server/host/binary_insert.hpp"

namespace warpsmith {

struct SourceInsertion {
  Insertion insertion;
  std::vector<Finding> findings;  // with an error among them, nothing was written
};

// Builds the source for the binary's architecture and hands it to insert_into_binary(). Without `wanted`, as
// from
// `-k`, the project's choice counts.
SourceInsertion insert_source(const Source& source, BuildOptions options, const BinaryFile& binary,
                              const std::string& wanted, const KernelChoice& of_project,
                              const std::string& output);

}  // namespace warpsmith
