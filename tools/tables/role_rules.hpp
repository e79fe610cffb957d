// The roles that nvdisasm's life ranges get wrong, as compiled code shows them.
#pragma once

#include <vector>

#include "core/isa/arch.hpp"
#include "core/isa/form.hpp"

namespace warpsmith::learn {

// The operands of the form that a rule decides.
std::vector<Site> ruled_sites(Arch arch, const Form& form);
// Replaces their learned roles. Doing so again changes nothing.
void apply_role_rules(Arch arch, Form& form);

}  // namespace warpsmith::learn
