// Seeded random kernels around one schedule block, each with a serial form that needs no scheduler. A kernel
// takes two pointers and has up to 256 threads a block; each thread reads 64 words and writes 64 words.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "core/isa/arch.hpp"

namespace warpsmith::test {

// The two texts have the same instruction on the same line.
struct RandomBlock {
  std::string scheduled;
  std::string serial;
};

class RandomBlockWriter {
 public:
  RandomBlockWriter(Arch arch, unsigned seed, const std::string& name) : arch_(arch), random_(seed) {
    both(".arch " + arch.name() + "\n.kernel " + name + "\n.param in 8\n.param out 8\n.shared 8192");
    differ("", ".reuse_flags written");
    write_mapping();
    write_start();
    const bool loops = pick(3) == 0;
    if (loops) both("again:");
    write_block();
    if (loops) {
      add(arch.inline_control() ? "IADD3 turn, turn, 0x1, RZ" : "IADD turn, turn, 0x1");
      add("ISETP.LT.AND P5, PT, turn, 0x3, PT");
      add("@P5 BRA again");
    }
    write_end();
  }

  RandomBlock result() const { return result_; }

 private:
  static constexpr int scalars = 14;

  int pick(size_t count) { return static_cast<int>(random_() % count); }
  void differ(const std::string& scheduled, const std::string& serial) {
    result_.scheduled += scheduled + "\n";
    result_.serial += serial + "\n";
  }
  void both(const std::string& line) { differ(line, line); }
  std::string global(const std::string& pointer) const {
    return (arch_.sm >= 80 ? "desc[UR4][" : "[") + pointer + (arch_.sm >= 80 ? ".64" : "");
  }

  void write_mapping() {
    const int style = pick(3);
    const auto line = [&](const std::string& numbers, const std::string& names, bool vector) {
      const std::string left = style == 2 ? "auto :" : numbers + (style == 1 && !vector ? " ~" : " :");
      differ(left + " " + names, numbers + " : " + names);
    };
    both("<REGISTER_MAPPING>");
    line("0-3", "w<0-3>", true);
    line("4-5", "d<0-1>", true);
    line("6-7", "e<0-1>", true);
    line("8-9", "from<0-1>", true);
    line("10-11", "to<0-1>", true);
    line("12-35", "v<0-13>, tid, own, other, turn", false);
    both("</REGISTER_MAPPING>");
  }

  void write_start() {
    add("S2R tid, SR_TID.X", "w");
    add("S2R turn, SR_CTAID.X", "w");
    add(arch_.inline_control() ? "SHF.L.U32 own, tid, 0x5, RZ" : "SHL own, tid, 0x5");
    add(arch_.inline_control() ? "LOP3.LUT other, own, 0x20, RZ, 0x3c, !PT" : "LOP.XOR other, own, 0x20");
    add(arch_.inline_control() ? "LEA tid, turn, tid, 0x8" : "ISCADD tid, turn, tid, 0x8");
    if (arch_.sm >= 80) {
      add(arch_.sm >= 100  ? "LDCU.64 UR4, c[0x0][0x358]"
          : arch_.sm >= 90 ? "ULDC.64 UR4, c[0x0][0x208]"
                           : "ULDC.64 UR4, c[0x0][0x118]",
          arch_.sm >= 100 ? "w" : "");
    }
    for (const auto& [pointer, parameter] :
         {std::pair<std::string, std::string>{"from", "in"}, {"to", "out"}}) {
      add(fmt::format("LDC.64 {}0, {}[0]", pointer, parameter), "w");
      if (arch_.inline_control()) {
        add(fmt::format("IMAD.WIDE.U32 {0}0, tid, 0x100, {0}0", pointer));
      } else {
        add(fmt::format("ISCADD {0}0.CC, tid, {0}0, 0x8", pointer));
        add(fmt::format("IADD.X {0}1, {0}1, RZ", pointer));
      }
    }
    add("MOV turn, RZ");
    for (int offset = 0; const std::string& name : values()) {
      add("LDG.E " + name + ", " + global("from0") + "+" + std::to_string(4 * offset++) + "]", "w");
    }
    add("STS.128 [own], w0", "r");
    add("STS.128 [own+16], w0", "r");
    for (const std::string number : {"0", "1", "2", "3"}) {
      add(fmt::format("ISETP.LT.AND P{0}, PT, v{0}, RZ, PT", number));
    }
  }

  static std::vector<std::string> values() {
    std::vector<std::string> names{"w0", "w1", "w2", "w3", "d0", "d1", "e0", "e1"};
    for (int index = 0; index < scalars; ++index) names.push_back("v" + std::to_string(index));
    return names;
  }

  // Leaves some values out, so that their registers can be shared.
  void write_end() {
    for (int offset = 16; const std::string& name : values()) {
      const std::string guard = pick(4) == 0 ? "@P" + std::to_string(pick(4)) + " " : "";
      if (pick(3) != 0) add(fmt::format("{}STG.E {}+{}], {}", guard, global("to0"), 4 * offset++, name), "r");
    }
    add("EXIT");
  }

  // After `%`: v, d and w are a scalar, a pair and a quad, p a predicate, o an offset and g the output.
  // Before `|`, what needs a scoreboard: `w` for the result and sources, `r` for the sources alone.
  std::vector<std::string> shapes() const {
    std::vector<std::string> all{"|FADD %v, %v, %v",
                                 "|FFMA %v, %v, %v, %v",
                                 "|FMUL %v, %v, %v",
                                 "|MOV %v, %v",
                                 "|SEL %v, %v, %v, %p",
                                 "|PRMT %v, %v, 0x2541, %v",
                                 "|ISETP.LT.AND %p, PT, %v, %v, PT",
                                 "|ISETP.GE.XOR %p, PT, %v, %v, %p",
                                 "|FSETP.GT.OR %p, PT, %v, %v, %p",
                                 "w|MUFU.RCP %v, %v",
                                 "w|POPC %v, %v",
                                 "w|LDS %v, [other+%o]",
                                 "w|LDS.64 %d, [own+%o]",
                                 "w|LDS.128 %w, [other+%o]",
                                 "r|STS [own+%o], %v",
                                 "r|STS.128 [own+%o], %w",
                                 "w|LDG.E %v, %g+%o]",
                                 "w|LDG.E.64 %d, %g+%o]",
                                 "r|STG.E %g+%o], %v",
                                 "r|STG.E.128 %g+%o], %w"};
    const bool fast_doubles =
        arch_.sm == 60 || arch_.sm == 70 || arch_.sm == 80 || arch_.sm == 90 || arch_.sm == 100;
    all.emplace_back(fast_doubles ? "|DFMA %d, %d, %d, %d" : "w|DFMA %d, %d, %d, %d");
    if (arch_.inline_control()) {
      all.insert(all.end(),
                 {"|IADD3 %v, %v, %v, %v", "|IMAD %v, %v, %v, %v", "|IMAD.WIDE %d, %v, %v, %d",
                  "|LOP3.LUT %v, %v, %v, %v, 0x96, !PT", "|SHF.L.W.U32.HI %v, %v, 0x7, %v",
                  "|IADD3 %v, %p, %v, %v, RZ", "|IADD3.X %v, %v, %v, RZ, %p, !PT", "|HFMA2 %v, %v, %v, %v"});
    } else {
      all.insert(all.end(),
                 {"|IADD3 %v, %v, %v, %v", "|XMAD %v, %v, %v, %v", "|LOP.XOR %v, %v, %v", "|SHL %v, %v, 0x3",
                  "|IADD %v.CC, %v, %v", "|IADD.X %v, %v, %v", "w|I2F.F32.S32 %v, %v"});
    }
    return all;
  }

  // Appends one operand, and to `names` the registers in it.
  void fill(char kind, std::string& text, std::vector<std::string>& names) {
    if (kind == 'v') {
      text += names.emplace_back(pick(4) == 0 ? values()[pick(8)] : "v" + std::to_string(pick(scalars)));
    } else if (kind == 'd' || kind == 'w') {
      const std::string stem = kind == 'w' ? "w" : pick(2) == 0 ? "d" : "e";
      for (int index = 0; index < (kind == 'w' ? 4 : 2); ++index)
        names.push_back(stem + std::to_string(index));
      text += stem + "0";
    } else {
      text += kind == 'p'   ? "P" + std::to_string(pick(4))
              : kind == 'o' ? std::to_string(16 * pick(2))
                            : global("to0");
    }
  }

  // A control code as a maxas author writes it: scoreboards and waits, and no thought for stalls.
  std::string written_control(const std::string& late, const std::vector<std::string>& names) {
    unsigned waits = 0;
    for (const std::string& name : names) waits |= pending_[name];
    for (auto& [name, scoreboards] : pending_) scoreboards &= ~waits;
    const int scoreboard = pick(6);
    for (const std::string& name : names) pending_[name] |= late.empty() ? 0 : 1U << scoreboard;
    const std::string number = std::to_string(scoreboard + 1);
    const std::string hex = "0123456789abcdef";
    return std::string{hex[waits >> 4], hex[waits & 15]} + ":" + (late == "r" ? number : "-") + ":" +
           (late == "w" ? number : "-") + ":-:1 ";
  }

  void write_block() {
    const std::vector<std::string> all = shapes();
    const bool written = pick(3) == 0;
    const int count = 8 + pick(70);
    const int ordered = pick(2 * count);
    differ("<SCHEDULE_BLOCK>", "");
    for (int index = 0; index < count; ++index) {
      if (index == ordered) differ("<ORDERED>", "");
      const bool whole_warp = pick(16) == 0;
      const std::string shape = !whole_warp    ? all[pick(all.size())]
                                : pick(4) == 0 ? "|BAR.SYNC 0x0"
                                               : "w|SHFL.BFLY PT, %v, %v, 0x1, 0x1f";
      const std::string late = shape.substr(0, shape.find('|'));
      std::string text =
          whole_warp || pick(4) != 0 ? "" : (pick(2) == 0 ? "@P" : "@!P") + std::to_string(pick(4)) + " ";
      std::vector<std::string> names;
      for (size_t at = late.size() + 1; at < shape.size(); ++at) {
        shape[at] == '%' ? fill(shape[++at], text, names) : text.push_back(shape[at]);
      }
      add(text, late, written ? written_control(late, names) : "");
      if (index >= ordered && index == std::min(ordered + 5, count - 1)) differ("</ORDERED>", "");
    }
    differ("</SCHEDULE_BLOCK>", "");
  }

  // From sm_100 both carry results are written, even where they are PT.
  static void spell_out_carries(std::string& text) {
    const size_t second = text.find(", ") + 2;
    const bool has_one = text[second] == 'P';
    text.insert(has_one ? second + 4 : second, has_one ? "PT, " : "PT, PT, ");
  }

  void add(std::string text, const std::string& late = "", const std::string& control = "") {
    if (const size_t at = text.find("G.E");
        at != std::string::npos && arch_.inline_control() && arch_.sm < 80) {
      text.insert(text.find(' ', at), ".SYS");
    }
    if (text.find("IADD3") != std::string::npos && arch_.sm >= 100) spell_out_carries(text);
    const std::string scoreboards = late == "w" ? "-:1" : late == "r" ? "1:-" : "-:-";
    differ(control + text + ";", "01:" + scoreboards + ":Y:f " + text + ";");
  }

  Arch arch_;
  std::mt19937 random_;
  std::map<std::string, unsigned> pending_;  // for each name, the scoreboards to wait for
  RandomBlock result_;
};

inline RandomBlock random_block(Arch arch, unsigned seed) {
  return RandomBlockWriter(arch, seed, "block" + std::to_string(seed)).result();
}

}  // namespace warpsmith::test
