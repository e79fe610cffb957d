// Learns whether each register operand is read or written, and how many registers it stands for.
#pragma once

#include <list>

#include "tools/tables/form_learner.hpp"

namespace warpsmith::learn {

// Fills in `roles` of each form that has none yet. Answers are kept in `cache_path`, unless it is empty.
void learn_roles(const Nvdisasm& nvdisasm, std::list<LearnedForm>& forms, const std::string& cache_path);

}  // namespace warpsmith::learn
