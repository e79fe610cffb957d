// Sums of products of names, with whole coefficients.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace warpsmith {

class Polynomial {
 public:
  explicit Polynomial(int64_t number = 0);
  // The name may be any text that needs no parentheses in a product.
  explicit Polynomial(std::string name);

  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator*(const Polynomial& other) const;
  Polynomial operator-() const { return *this * Polynomial(-1); }

  std::optional<int64_t> number() const;
  size_t size() const { return terms_.size(); }
  // With the common factor taken out, and the number last.
  std::string text() const;
  // The same, in parentheses unless it is one name or number.
  std::string operand_text() const;

 private:
  using Product = std::vector<std::string>;  // sorted
  void add(const Product& product, uint64_t coefficient);

  std::map<Product, int64_t> terms_;
};

}  // namespace warpsmith
