"""The instructions whose results are recorded.

Each reads only R8 to R13, P2 and P3, and writes only R4, R5, P0 and P1. Braces give alternatives, as in a shell.
"""

import re

# These are also recorded with uniform registers.
WITH_UNIFORM_TWIN = """
MOV R4, {R8|0x80000001}
IADD3 R4, {R8, R9, R10|-R8, R9, R10|R8, -R9, RZ|R8, -0x7, -R10}
IADD3 R4, P0, {R8, R9, RZ|R8, -R9, RZ|-R8, R9, RZ|-R8, RZ, RZ|RZ, -R9, RZ|R8, -0x1, RZ|R8, R9, R10}
IADD3 R4, P0, P1, {R8, R9, R10|-R8, R9, R10|R8, -R9, -R10|-R8, 0x10, -R10}
IADD3.X R4, {R8, R9, RZ, P2, !PT|R8, R9, R10, P2, P3|~R8, R9, RZ, P2, !PT|R8, ~R9, ~R10, !P2, P3|R8, -0x1, RZ, P2, !PT}
IADD3.X R4, P0, {R8, R9, RZ, P2, !PT|R8, ~R9, RZ, P2, !PT}
IADD3.X R4, P0, P1, {R8, R9, R10, P2, P3|~R8, R9, ~R10, P2, P3|R8, R9, RZ, PT, PT}
IMAD{|.U32} R4, {R8, R9, R10|R8, -0x3, R10|R8, R9, -R10}
IMAD.X R4, {R8, R9, R10, P2|R8, R9, ~R10, !P2}
IMAD.WIDE{|.U32} R4, {R8, R9, R10|R8, -0x4, R10|R8, R9, -R10|P0, R8, R9, R10}
IMAD.WIDE{|.U32}.X R4, {R8, R9, R10, P2|P0, R8, R9, ~R10, P2}
LEA R4, {R8, R9, 0x4|-R8, R9, 0x1f|R8, -R9, 0x2|R8, 0x400, 0x18}
LEA R4, P0, {R8, R9, 0x3|-R8, R9, 0x2|R8, -R9, 0x1|R8, R9, 0x0}
LEA.HI R4, {R8, R9, R10, 0x5|R8, R9, RZ, 0x1c|R8, R9, R10, 0x0}
LEA.HI R4, {-R8, R9, R10, 0x5|R8, -R9, R10, 0x5|P0, R8, R9, R10, 0x10}
LEA.HI.SX32 R4, {R8, R9, 0x1e|R8, 0x1, 0x2|R8, -R9, 0x1f|-R8, R9, 0x1d}
LEA.HI.X R4, {R8, R9, R10, 0x2, P2|~R8, R9, R10, 0x3, P2|R8, ~R9, R10, 0x3, !P2|P0, R8, R9, R10, 0x4, P2}
LEA.HI.X.SX32 R4, {R8, R9, 0x1, P2|R8, ~R9, 0x1, P2|~R8, R9, 0x2, P2}
LEA.X R4, R8, R9, 0x3, P2
LOP3.LUT R4, R8, R9, R10, {0xc0|0xfc|0x3c|0x96|0xe8|0x1b}, !PT
LOP3.LUT R4, R8, 0xffffffe0, RZ, 0xc0, !PT
LOP3.LUT P0, {R4, R8, R9, R10, 0x80, !PT|RZ, R8, 0x3, RZ, 0xc0, !PT|R4, R8, 0x1, RZ, 0xc0, P2|R4, R8, 0x1, RZ, 0xc0, !P2}
LOP3.LUT.PAND P0, R4, R8, 0x1, RZ, 0xc0, P2
SHF.{L|R}{|.W}.{U32|S32|U64|S64}{|.HI} R4, R8, R10, R9
SHF.{L.U32 R4, R8, 0x5, RZ|R.S32.HI R4, RZ, 0x1f, R8|R.U32.HI R4, RZ, 0x3, R8}
SHF.{L.U64.HI R4, R8, 0x2, R9|R.U64 R4, R8, 0x23, R9}
PRMT R4, R8, {R9|0x7610|0x9910|0x8880|0x123}, R10
SEL R4, R8, {R9, P2|0xffffffff, !P2}
ISETP.{F|LT|EQ|LE|GT|NE|GE|T}{|.U32}.AND P0, PT, R8, R9, PT
ISETP.{LT|EQ|LE|GT|NE|GE}{|.U32}.AND.EX P0, PT, R8, R9, PT, P3
ISETP.{LT|GE.U32}.{AND|OR|XOR} P0, P1, R8, {R9, P2|-0x1, !P2}
ISETP.{LE|NE.U32}.{AND|OR|XOR}.EX P0, P1, R8, R9, P2, !P3
SGXT{|.W}{|.U32} R4, R8, {R10|0x8}
BMSK{|.W} R4, {R10, R11|R10, 0x5}
POPC R4, {R8|~R8}
FLO{|.U32}{|.SH} R4, {R8|~R8}
FLO.U32 R4, P0, R8
BREV R4, R8
PLOP3.LUT P0, PT, P2, P3, PT, {0x80|0xa8|0x28|0x8|0x2a}, 0x0
PLOP3.LUT P0, P1, {P2, !P3, P2|!P2, PT, P3|PT, P2, !P3}, {0xe0, 0x1e|0x96, 0xca}
PLOP3.LUT P0, P1, {P2, R8.SIGN, P3|P2, R8.SIGN, R9.SIGN|R8.SIGN, R9.SIGN, R10.SIGN}, 0x2, 0xd8
P2R{|.B1|.B2|.B3} R4, PR, R8, 0xf
P2R R4, PR, RZ, {0x4|0xc}
"""

OTHERS = """
MOV R4, R8, {0xf|0x3}
VIADD{|.16x2} R4, R8, {R9|-R9|0xfffffff0}
IMAD.MOV.U32 R4, RZ, RZ, {R8|0x7f800000}
IMAD.MOV R4, RZ, RZ, {R8|-R8}
IMAD.IADD R4, R8, 0x1, {R9|-R9}
IMAD.SHL.U32 R4, R8, 0x10, RZ
IMAD.X R4, {R8, 0x1, R9, P2|RZ, RZ, ~R9, P2|RZ, RZ, -0x1, P2}
IMAD.HI{|.U32} R4, {R8, R9, RZ|R8, R9, R10|R8, -0x33333333, RZ|R8, R9, -R10|P0, R8, R9, R10}
IMAD.HI{|.U32}.X R4, R8, R9, R10, P2
PRMT.{F4E|B4E|RC8|ECL|ECR|RC16} R4, R8, R9, R10
FSEL{|.FTZ} R4, {R12, R13, P2|-R12, ¦R13¦, !P2|R12, -1.5, P2}
IMNMX{|.U32} R4, R8, R9, {PT|!PT|P2}
VIMNMX{|.U32|.S16x2|.U16x2|.RELU|.S16x2.RELU} R4, R8, R9, P2
VIMNMX{|.U32} R4, R8, {0x20, PT|R9, !PT}
VIMNMX3{|.U32|.S16x2|.U16x2|.RELU} R4, R8, R9, R10, P2
VIADDMNMX{|.U32|.S16x2|.U16x2|.RELU} R4, R8, R9, R10, P2
VIADDMNMX{|.U32} R4, R8, {-R9, R10, PT|0xffffffff, RZ, !PT}
IABS R4, R8
IDP.{4A.U8|4A.S8|2A.LO.U16|2A.LO.S16|2A.HI.U16|2A.HI.S16}.{U8|S8} R4, R8, R9, R10
R2P PR, {R8|R8.B1|R8.B2|R8.B3}, 0x3
R2P PR, R8, 0x2
CS2R{|.32} R4, SRZ
VOTE.{ALL|ANY|EQ} {R4, P0, P2|R4, P0, P3|P0, !P3}
VOTE.ANY R4, PT, PT
VOTEU.{ALL|ANY|EQ} {UR4, UP0, P2|UR4, UP0, P3|UP0, !P3}
SHFL.{IDX|UP|DOWN|BFLY} P0, R4, R8, {R10, R9|R10, 0x1f|0x3, 0x1f|0x2, 0x181f|0x1, RZ|0x4, 0x1000}
REDUX{|.OR|.XOR|.SUM|.SUM.S32|.MIN|.MIN.S32|.MAX|.MAX.S32} UR4, R8
REDUX{|.OR|.MIN|.MAX.S32} UR4, R13
R2UR {UR4|P0, UR4}, R8
I2F{|.U32|.S64|.U64}{|.RM|.RP|.RZ} R4, R8
I2F.{S8|U8} R4, {R8|R8.B1|R8.B3}
I2F.{S16|U16} R4, {R8|R8.H1}
I2F.F64{|.U32|.S64|.U64} R4, R8
I2FP.F32.{S32|U32}{|.RZ} R4, R8
F2I{|.U32|.S64|.U64|.S16|.U16}{|.FLOOR|.CEIL|.TRUNC}{|.NTZ} R4, R12
F2I.{S8|U8}.TRUNC.NTZ R4, R12
F2I.FTZ{|.U32}.{TRUNC|CEIL}.NTZ R4, R12
F2I.TRUNC.NTZ R4, {-R12|¦R12¦}
F2I{|.U32|.S64|.U64}.F64.TRUNC R4, R12
I2I.{U8|S8|U16|S16}.S32.SAT R4, R8
FRND{|.FTZ}{|.FLOOR|.CEIL|.TRUNC} R4, R12
MUFU.RCP R4, {R12|R13|-R12|R8}
FADD{|.FTZ|.RM|.RP|.RZ|.SAT} R4, R12, R13
FADD R4, {-R12, ¦R13¦|R12, 0.5|-R12, -RZ}
FMUL{|.FTZ|.RM|.RP|.RZ|.SAT|.D2|.M4} R4, R12, R13
FMUL R4, {R12, -R13|¦R12¦, 16777216}
FFMA{|.FTZ|.RM|.RP|.RZ|.SAT} R4, R12, R13, R11
FFMA R4, {-R12, R13, 1|R12, 0.25, -R13}
FMNMX{|.FTZ|.NAN} R4, R12, R13, P2
FMNMX R4, {¦R12¦, -R13, !PT|R12, 255, PT}
FSETP.{F|LT|EQ|LE|GT|NE|GE|NUM|NAN|LTU|EQU|LEU|GTU|NEU|GEU|T}.AND P0, PT, R12, R13, PT
FSETP.{GT|NEU.FTZ}.{AND|OR|XOR} P0, P1, ¦R12¦, {-R13, P2|RZ, !P2}
HFMA2.MMA R4, -RZ, RZ, {0, 0|0, 2.384185791015625e-07|1.875, 0|1.5048828125, 33.21875|-0.0, 0|-22.46875, -0.0}
UIADD3.64 UR4, {UR8, UR10, URZ|UR8, UR10, UR12|UR8, -UR10, URZ|UR8, 0x10, URZ|UR8, -0x10, URZ}
UR2UP UPR, UR8, 0x3
"""


def expand(pattern: str) -> list[str]:
    match = re.search(r"\{(.*?)\}", pattern)
    if not match:
        return [pattern.replace("¦", "|")]  # the bar itself parts alternatives
    before, after = pattern[: match.start()], pattern[match.end() :]
    return [text for choice in match[1].split("|") for text in expand(before + choice + after)]


def uniform_twin(text: str) -> str:
    return "U" + re.sub(r"\b(R\d+|RZ|P\d|PT|PR)\b", r"U\1", text).replace("P2R", "P2UR")


def instructions() -> list[str]:
    twinned, others = (
        [text for line in table.strip().splitlines() for text in expand(line)] for table in (WITH_UNIFORM_TWIN, OTHERS)
    )
    return [*twinned, *others, *map(uniform_twin, twinned)]
