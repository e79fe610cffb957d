// Sources that several tests use. Each is free of errors and warnings.
#pragma once

#include <string>

#include "tests/support/paths.hpp"

namespace warpsmith::test {

inline const std::string plain_source = R"(.arch sm_90
.reuse_flags written
.kernel scale
.param data 8
.param count 4
--:-:1:-:1  S2R R0, SR_TID.X;
--:-:2:-:1  LDC.64 R2, data;
--:-:-:Y:d  ULDC.64 UR4, c[0x0][0x208];
03:-:-:Y:6  IMAD.WIDE R2, R0, 0x4, R2;
--:-:-:Y:6  MOV R6, count;
loop:
--:-:3:-:2  LDG.E R4, desc[UR4][R2.64];
04:-:-:Y:6  FMUL R5, R4, 0.5;
--:-:-:Y:6  LOP3.LUT R5, R5, 0x3f800000, R0, 0xea, !PT;
--:4:-:-:2  STG.E desc[UR4][R2.64], R5;
08:-:-:Y:6  IADD3 R6, R6, -0x1, RZ;
--:-:-:Y:d  ISETP.NE.AND P0, PT, R6, RZ, PT;
--:-:-:-:5  @P0 BRA loop;
--:-:-:-:5  EXIT;
)";

// It includes `fragment` as tail.sass.
inline const std::string macro_source = R"(.arch sm_90
.kernel fill
.param out 8
<CONSTANT_MAPPING>
    step : 4
</CONSTANT_MAPPING>
<REGISTER_MAPPING>
    2-3 : ptr<0-1>
    8-11 : acc<0-3>
</REGISTER_MAPPING>
    LDC.64 ptr, out;
    ULDC.64 UR4, c[0x0][0x208];
<CODE>
    join '', map { "    MOV acc$_, RZ;\n" } 0 .. 3
</CODE>
    IADD3 acc1, acc0, 4x<step + 1>, RZ;
<INCLUDE file="tail.sass"/>
)";

inline const std::string fragment = R"(    STG.E desc[UR4][ptr.64], acc1;
    EXIT;
)";

// cuobjdump's listing of tests/fixtures/add.cu, for "sm_50" or "sm_90".
inline std::string listing(const std::string& arch) {
  return read_source("tests/server/add." + arch + ".sass");
}

}  // namespace warpsmith::test
