// The distances that compiled code leaves between dependent instructions.
#pragma once

#include <bit>
#include <compare>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/machine/latency_table.hpp"
#include "core/machine/traits.hpp"
#include "core/program/kernel.hpp"

namespace warpsmith {

struct PortPair {
  RegisterFile file = RegisterFile::general;
  Dependence dependence = Dependence::read_after_write;
  Port first = 0;
  Port second = 0;

  friend auto operator<=>(PortPair, PortPair) = default;
};

struct Observation {
  static constexpr int never = 255;
  int shortest = never;
  // The same inside one block, with no guard to put the dependence in doubt and no wait to add time.
  int shortest_plain = never;
  // The kernels in which the compiler idled until `shortest_plain`, and no other dependence explains it.
  int witnesses = 0;
  bool common = false;  // it has witnesses in one kernel out of 20
  Pipe first_pipe = Pipe::none;
  std::string example;  // of `shortest`
};

class Observations {
 public:
  void add(const Kernel& kernel);
  std::map<PortPair, Observation> result() const;

 private:
  class Observer;
  struct Hash {
    size_t operator()(PortPair pair) const { return std::bit_cast<uint32_t>(pair); }
  };
  // The dependences of an instruction that the compiler idled for, each with its distance.
  using Suspects = std::vector<std::pair<PortPair, int>>;
  struct Sightings {
    int kernels = 0;
    int last_kernel = -1;
  };

  std::unordered_map<PortPair, Observation, Hash> pairs_;
  std::map<Suspects, Sightings> idles_;
  int kernels_ = 0;
};

}  // namespace warpsmith
