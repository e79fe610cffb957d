// A chip's fixed latencies, by register file, dependence and the ports of the two accesses. The matrices in
// data/latency.sm_NN.txt are mined by `warpsmith-timing`; data/latency.known.txt adds what others published.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/isa/arch.hpp"
#include "core/isa/register.hpp"
#include "core/machine/latency.hpp"

namespace warpsmith {

// What sets an access apart from the others of its timing group.
enum class Role : uint8_t { plain, address, low, high, accumulator };
constexpr int role_count = 5;

// A timing group and a role: all that a latency depends on at one end.
using Port = uint8_t;
constexpr Port make_port(int group, Role role) {
  return static_cast<Port>(group * role_count + static_cast<int>(role));
}
// Guards are read alike in every group.
constexpr Port guard_port = 255;

// "fma", "wide.high", "guard".
std::string port_name(Arch arch, Port port);
// "R read-after-write", which heads a matrix.
std::string matrix_name(RegisterFile file, Dependence dependence);
// The chip whose mined table serves this one.
Arch timing_chip(Arch arch);

class LatencyTable {
 public:
  enum class Sources { mined, all };
  explicit LatencyTable(Arch arch, Sources sources = Sources::all);
  static const LatencyTable& of(Arch arch);

  Latency find(RegisterFile file, Dependence dependence, Port first, Port second) const {
    const Matrix& matrix = matrices_[index(file, dependence)];
    return matrix.cells[matrix.row[first] * matrix.width + matrix.column[second]];
  }
  // The largest safe latency from that access to any other.
  int reach(RegisterFile file, Port first, bool write) const {
    return reach_[static_cast<int>(file)][write ? 1 : 0][first];
  }
  // The same of the likely latencies, which are what the checker asks for.
  int likely_reach(RegisterFile file, Port first, bool write) const {
    return likely_reach_[static_cast<int>(file)][write ? 1 : 0][first];
  }
  // The largest safe one of any access of a timing group.
  int group_reach(int group) const { return group_reach_[group]; }
  // The largest likely one of its reads or of its writes. Its guard is among the reads.
  int likely_group_reach(int group, bool write) const { return likely_group_reach_[write ? 1 : 0][group]; }

 private:
  // Row and column 0 serve the ports that have none of their own.
  struct Matrix {
    std::array<uint8_t, 256> row{}, column{};
    int width = 1;
    std::vector<Latency> cells{Latency{1, 1, 1}};

    void add_column(Port port);
  };
  static constexpr int file_count = 5;
  static int index(RegisterFile file, Dependence dependence) {
    return static_cast<int>(file) * 3 + static_cast<int>(dependence);
  }
  void read_mined(Arch arch);
  void read_known(Arch arch, std::string_view text);

  std::array<Matrix, file_count * 3> matrices_;
  uint8_t reach_[file_count][2][256] = {};
  uint8_t likely_reach_[file_count][2][256] = {};
  std::array<uint8_t, 256> group_reach_{};
  uint8_t likely_group_reach_[2][256] = {};
};

}  // namespace warpsmith
