#include "server/host/manual.hpp"

#include <filesystem>
#include <map>

#include "server/host/system.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

std::map<std::string, std::string, std::less<>> find_pages() {
  std::error_code error;
  const fs::path folder = fs::path(own_program()).parent_path();
  std::map<std::string, std::string, std::less<>> pages;
  // In the VS Code extension, in an installed package, and in a checkout.
  for (const char* manual : {"docs", "../share/doc/warpsmith/docs", "../docs"}) {
    for (fs::directory_iterator page((folder / manual / "diagnostics").lexically_normal(), error), end;
         !error && page != end; page.increment(error)) {
      pages.emplace(page->path().stem().string(), page->path().generic_string());
    }
  }
  return pages;
}

}  // namespace

std::string diagnostic_page(std::string_view code) {
  static const auto pages = find_pages();
  const auto page = pages.find(code);
  return page == pages.end() ? "" : page->second;
}

}  // namespace warpsmith
