#include "core/values/polynomial.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace warpsmith {
namespace {

uint64_t magnitude(int64_t number) { return number < 0 ? -static_cast<uint64_t>(number) : number; }

// Masks and large offsets read better in hex.
std::string number_text(uint64_t number) {
  return number < 4096 || number % 1000 == 0 ? std::to_string(number) : fmt::format("{:#x}", number);
}

void append(std::string& text, bool negative, uint64_t coefficient, const std::string& product) {
  text += text.empty() ? (negative ? "-" : "") : negative ? " - " : " + ";
  if (coefficient != 1 || product.empty()) text += number_text(coefficient) + (product.empty() ? "" : "*");
  text += product;
}

}  // namespace

Polynomial::Polynomial(int64_t number) { add({}, number); }
Polynomial::Polynomial(std::string name) { add({std::move(name)}, 1); }

void Polynomial::add(const Product& product, uint64_t coefficient) {
  int64_t& own = terms_[product];
  own = static_cast<int64_t>(own + coefficient);
  if (own == 0) terms_.erase(product);
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  Polynomial sum = *this;
  for (const auto& [product, coefficient] : other.terms_) sum.add(product, coefficient);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  Polynomial result;
  for (const auto& [first, a] : terms_) {
    for (const auto& [second, b] : other.terms_) {
      Product product;
      std::ranges::merge(first, second, std::back_inserter(product));
      result.add(product, static_cast<uint64_t>(a) * b);
    }
  }
  return result;
}

std::optional<int64_t> Polynomial::number() const {
  if (terms_.empty()) return 0;
  return terms_.size() == 1 && terms_.begin()->first.empty() ? std::optional(terms_.begin()->second)
                                                             : std::nullopt;
}

std::string Polynomial::text() const {
  uint64_t factor = 0;
  int scaled = 0;
  for (const auto& [product, coefficient] : terms_) {
    if (product.empty() || magnitude(coefficient) == 1) continue;
    factor = std::gcd(factor, magnitude(coefficient));
    ++scaled;
  }
  if (scaled < 2) factor = 1;
  std::string plain, rest;
  for (const bool negative : {false, true}) {
    for (const auto& [product, coefficient] : terms_) {
      if (product.empty() || (coefficient < 0) != negative) continue;
      const uint64_t size = magnitude(coefficient);
      append(size == 1 ? plain : rest, negative, size == 1 ? 1 : size / factor,
             fmt::format("{}", fmt::join(product, "*")));
    }
  }
  if (factor > 1)
    append(plain, false, factor, '(' + rest + ')');
  else if (!rest.empty())
    append(plain, rest[0] == '-', 1, rest.substr(rest[0] == '-' ? 1 : 0));
  const auto constant = terms_.find({});
  if (constant != terms_.end()) append(plain, constant->second < 0, magnitude(constant->second), "");
  return plain.empty() ? "0" : plain;
}

std::string Polynomial::operand_text() const {
  const bool simple =
      number() || (terms_.size() == 1 && terms_.begin()->first.size() == 1 && terms_.begin()->second == 1);
  return simple ? text() : '(' + text() + ')';
}

}  // namespace warpsmith
