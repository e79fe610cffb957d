// The host files of Windows: objects, programs and DLLs. Malformed bytes throw Error.
#pragma once

#include <string_view>
#include <vector>

namespace warpsmith {

struct CoffSection {
  std::string_view name;  // a linker cuts it to 8 characters
  std::string_view data;
};

struct Coff {
  bool linked = false;
  std::vector<CoffSection>
      sections;  // in file order; those that hold data, and not code or debugging records
};

bool is_coff(std::string_view bytes);
Coff read_coff(std::string_view bytes);

}  // namespace warpsmith
