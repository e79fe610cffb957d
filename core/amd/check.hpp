// What is wrong in a file of AMD GPU assembly, and how to mend it.
#pragma once

#include "core/amd/module.hpp"
#include "core/pipeline/source.hpp"

namespace warpsmith::amd {

struct Verdict {
  std::vector<Finding> findings;  // in the order of the top file, in which they all lie
  std::vector<TextEdit> repairs;  // that mend every error that has a fix
};

// `asked_target` is what --arch says, which the file must not contradict.
Verdict check(const Module& module, std::string_view asked_target = {});
std::vector<Finding> findings_of(const std::vector<AssemblerError>& errors);

}  // namespace warpsmith::amd
