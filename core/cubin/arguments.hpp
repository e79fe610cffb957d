// Reading and making the arguments of directives.
#pragma once

#include <span>
#include <unordered_map>

#include "core/program/kernel.hpp"

namespace warpsmith {

using LabelOffsets = std::unordered_map<Symbol, uint32_t>;

// Takes a directive's arguments from left to right. The first fault is reported, with the directive's usage;
// after it every argument reads as 0 or empty.
class Arguments {
 public:
  Arguments(const Directive& directive, std::string_view usage, const LabelOffsets& labels, Place place,
            Diagnostics& out)
      : directive_(directive), usage_(usage), labels_(labels), place_(place), out_(out) {}

  bool more() const { return !failed_ && next_ < directive_.arguments.size(); }
  bool failed() const { return failed_; }
  Place place() const { return place_; }
  bool next_is(std::string_view word) const;
  // Takes the next argument if it is this word.
  bool accept(std::string_view word);
  std::string text();
  int64_t number(int64_t least, int64_t most);
  uint32_t word() { return static_cast<uint32_t>(number(INT32_MIN, UINT32_MAX)); }
  uint32_t label();
  bool next_is_number() const;
  int64_t number_or_label(int64_t least, int64_t most) {
    return next_is_number() ? number(least, most) : label();
  }
  void fail(const std::string& problem);
  // Reports arguments that are left over.
  void finish();

 private:
  const Directive& directive_;
  std::string_view usage_;
  const LabelOffsets& labels_;
  Place place_;
  Diagnostics& out_;
  size_t next_ = 0;
  bool failed_ = false;
};

std::string hex(int64_t value);
Directive make_directive(std::string_view name, std::vector<std::string> arguments = {});

}  // namespace warpsmith
