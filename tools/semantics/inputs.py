"""The 64 rows of operands: R8 to R13, and a digit whose bits are P2 and P3."""

import random
import struct

ROWS = 64
EDGES = [0, 0, 1, 2, 0xFFFFFFFF, 0xFFFFFFFF, 0xFFFFFFFE, 0x80000000, 0x7FFFFFFF, 0x80000001, 0xFFFF, 0x8000, 0x80, 0xFF]
COUNTS = [0, 1, 2, 5, 8, 16, 24, 30, 31, 32, 33, 40, 63, 64, 65, 255, 256, 0xFFFFFFFF]
# Zeros, infinities, NaNs, denormals and the ends of the normal range.
ODD_FLOATS = [0, 0x80000000, 0x7F800000, 0xFF800000, 0x7FC00000, 0xFFC00001, 1, 0x807FFFFF, 0x800000, 0x7F7FFFFF]
# Ties, and the ends of the integer types.
ROUND_FLOATS = [
    0.5,
    -0.5,
    1.5,
    2.5,
    -2.5,
    1,
    -1,
    3,
    1000,
    255.5,
    32767.5,
    -32769,
    65536,
    2**31,
    -(2**31),
    2**32,
    2**63,
    2**64,
]


def bits(value: float) -> int:
    return int.from_bytes(struct.pack("<f", value), "little")


def rows() -> list[list[int]]:
    dice = random.Random(90)

    def column(chosen: list[int], share_of_floats: float) -> list[int]:
        values = list(chosen)
        while len(values) < ROWS:
            if dice.random() < share_of_floats:
                values.append(bits(dice.uniform(-1, 1) * 10 ** dice.randint(-2, 6)))
            else:
                values.append(dice.choice([dice.getrandbits(32), dice.getrandbits(32), dice.randint(-40, 200) % 2**32]))
        dice.shuffle(values)
        return values

    floats = [*ODD_FLOATS, *map(bits, ROUND_FLOATS)]
    columns = [
        column(EDGES * 2, 0.1),
        column(EDGES * 2, 0.1),
        column(COUNTS * 2 + EDGES, 0),
        column(COUNTS + EDGES, 0.6),
    ]
    columns += [column(floats, 0.9), column(floats, 0.9)]
    # P3 holds in all of the second warp, for the votes.
    table = [
        [*words, row % 4 if row < ROWS // 2 else 2 + row % 2] for row, words in enumerate(zip(*columns, strict=True))
    ]
    for row in table[::7]:
        row[1], row[5] = row[0], row[4]
    # Where carries and negations of zero differ.
    top = 0xFFFFFFFF
    for index, words in ((1, [0, 0, 0, 0]), (2, [top] * 4), (3, [top] * 4), (5, [top, 1, 0, 0]), (6, [0, top, top, 0])):
        table[index][:4] = words
    return table
