// C++ kernel names: showing them, and finding the kernel that a person means.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace warpsmith {

// A name that is not mangled comes back as it is.
std::string demangle(std::string_view name);
// "void ns::f<int>(float*)" becomes "ns::f<int>".
std::string_view bare_name(std::string_view name);

// The ways to name a kernel, most exact first and without blanks: its symbol, its C++ name, that without the
// parameters, without the template arguments too, and without the namespaces too.
std::vector<std::string> kernel_spellings(std::string_view name);

class NoSuchKernel : public Error {
 public:
  using Error::Error;
};

// The one of `names` that `wanted` means: its exact name, its demangled name with or without the parameter
// list, or a part of either that no other has. Throws NoSuchKernel if there is none, and Error if there are
// several, both with the candidates. `where` names the file in that message. Names may repeat.
std::string match_kernel(const std::vector<std::string>& names, std::string_view wanted,
                         std::string_view where);

}  // namespace warpsmith
