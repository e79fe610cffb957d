// Parts of small kernels with mbarriers and bulk copies.
#pragma once

#include <string>

namespace warpsmith::test::asynchronous {

inline std::string kernel(int threads, const std::string& body, const std::string& arch = "sm_90a") {
  return ".arch " + arch + "\n.kernel k\n.param data 8\n.param n 4\n.shared 0x2000\n.attribute reqntid, " +
         std::to_string(threads) + ", 1, 1\n" + R"(
S2R R0, SR_TID.X;
SHF.L.U32 R1, R0, 2, RZ;
ISETP.EQ.AND P1, PT, R0, RZ, PT;
ISETP.GE.AND P2, PT, R0, 32, PT;
MOV R2, 128;
UMOV UR4, 0x400;
UMOV UR5, 0x2000;
ULDC.64 UR6, data;
UMOV UR8, 0x1ffffe;
UMOV UR9, 0x7ffff800;
UMOV UR10, 8;
)" + body +
         "EXIT;\n";
}

inline std::string wait_on(const std::string& address, const std::string& label = "again",
                           const std::string& parity = "RZ") {
  return label + ":\nSYNCS.PHASECHK.TRANS64.TRYWAIT P0, [" + address + "], " + parity + ";\n@!P0 BRA " +
         label + ";\n";
}

constexpr const char* init = "SYNCS.EXCH.64 URZ, [UR5], UR8;\n";
constexpr const char* expect = "@P1 SYNCS.ARRIVE.TRANS64 RZ, [UR5], R2;\n";
constexpr const char* copy_in = "UBLKCP.S.G [UR4], [UR6], UR10;\n";
constexpr const char* load = "LDS R3, [R1+0x400];\n";
constexpr const char* store = "STS [R1+0x400], R0;\n";
constexpr const char* fence = "MEMBAR.ALL.CTA;\nFENCE.VIEW.ASYNC.S;\n";
constexpr const char* copy_out = "UBLKCP.G.S [UR6], [UR4], UR10;\nUTMACMDFLUSH;\n";
constexpr const char* drain = "DEPBAR.LE SB0, 0;\n";
constexpr const char* meet = "BAR.SYNC.DEFER_BLOCKING 0;\n";

template <class... Parts>
std::string lines(const Parts&... parts) {
  return (std::string() + ... + parts);
}

}  // namespace warpsmith::test::asynchronous
