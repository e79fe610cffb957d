// Collects short pieces of text, which std::string is slow to take one by one.
#pragma once

#include <array>
#include <cstring>
#include <string>
#include <utility>

#include "core/base/symbol.hpp"

namespace warpsmith {

class TextBuffer {
 public:
  explicit TextBuffer(std::string& out) : out_(out) {}

  void operator+=(char letter) { *room(1) = letter; }
  void operator+=(std::string_view text) {
    if (text.size() > longest_piece) return add_long(text);
    text.copy(reinterpret_cast<char*>(room(text.size())), text.size());
  }
  void operator+=(Symbol symbol) {
    const std::string_view text = symbol.view();
    if (text.empty() || text.size() > Symbol::readable) return add_long(text);
    add_start<Symbol::readable>(text.data(), text.size());
  }
  // The first `count` of `Size` letters. Quicker than a copy whose size is not known.
  template <size_t Size>
  void add_start(const char* letters, size_t count) {
    static_assert(Size <= longest_piece);
    if (size_ + Size > letters_.size()) flush();
    std::memcpy(&letters_[size_], letters, Size);
    size_ += count;
  }
  // For the caller to fill. It is at most `longest_piece`.
  char8_t* room(size_t count) {
    if (size_ + count > letters_.size()) flush();
    return letters_.data() + std::exchange(size_, size_ + count);
  }
  // Returns the string, with all that was collected.
  [[gnu::noinline]] std::string& flush() {
    return out_.append(reinterpret_cast<const char*>(letters_.data()), std::exchange(size_, 0));
  }

 private:
  static constexpr size_t longest_piece = 128;

  [[gnu::noinline]] void add_long(std::string_view text) { flush() += text; }

  std::string& out_;
  size_t size_ = 0;
  // Not char, since the compiler must assume that a store to one may change `size_`.
  std::array<char8_t, 16 * longest_piece> letters_;
};

}  // namespace warpsmith
