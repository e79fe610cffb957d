#!/usr/bin/env python3
"""Prints PTX kernels that are each one chain of dependent operations, for one architecture.

With nothing else to issue, ptxas must stall for every link, which shows latencies that libraries seldom do.
Every kernel takes (input, output, rounds, seed), and reads and writes only data, so tests can run mutants of it.

usage: probes.py SM KERNELS [LINKS]
"""

import random
import re
import sys
from typing import NamedTuple


class Operation(NamedTuple):
    """In `text`, {a}, {b} and {c} are sources and {d} the result, each of as many words as `widths` says."""

    since: int
    widths: tuple[int, ...]  # of d, a, b, c
    text: str


def word(text: str, since: int = 50) -> Operation:
    return Operation(since, (1, *(1 for name in "abc" if f"{{{name}}}" in text)), text)


def double(text: str, *widths: int) -> Operation:
    return Operation(50, widths, text)


def mma(since: int, shape: str, types: str, a: int, b: int, c: int) -> Operation:
    return Operation(since, (c, a, b, c), f"mma.sync.aligned.{shape}.row.col.{types} [{{d}}], [{{a}}], [{{b}}], [{{c}}];")


COMPARISONS = [
    word("setp.lt.u32 p, {a}, {b};"),
    word("setp.gt.f32 p, {a}, {b};"),
    word("setp.gt.f16x2 p|q, {a}, {b};", 53),
    double("setp.gt.f64 p, {a}, {b};", 1, 2, 2),
    double("setp.lt.u64 p, {a}, {b};", 1, 2, 2),
]
PREDICATE_USES = [
    "selp.b32 {d}, %r0, %r1, p;",
    "mov.b32 {d}, %r2; @p fma.rn.f32 {d}, %r3, %r4, {d};",
    "vote.sync.ballot.b32 {d}, p, -1; xor.b32 {d}, {d}, %r5;",
    "setp.lt.xor.u32 q, %r6, %r7, p; selp.b32 {d}, %r2, %r3, q;",
]
OPERATIONS = [
    *map(
        word,
        [
            "add.u32 {d}, {a}, {b};",
            "lop3.b32 {d}, {a}, {b}, {c}, 0x96;",
            "shf.l.wrap.b32 {d}, {a}, {b}, {c};",
            "prmt.b32 {d}, {a}, {b}, 0x6241;",
            "mad.lo.u32 {d}, {a}, {b}, {c};",
            "mad.hi.u32 {d}, {a}, {b}, {c};",
            "fma.rn.f32 {d}, {a}, {b}, {c};",
            "add.rn.f32 {d}, {a}, {b};",
            "max.f32 {d}, {a}, {b};",
            "sad.u32 {d}, {a}, {b}, {c};",
            "vabsdiff4.u32.u32.u32.add {d}, {a}, {b}, {c};",
            "vadd.u32.u32.u32.sat {d}, {a}.b1, {b}.h0;",
            "add.cc.u32 t, {a}, {b}; addc.u32 {d}, t, {c};",
            "sin.approx.f32 {d}, {a};",
            "rsqrt.approx.ftz.f32 {d}, {a};",
            "popc.b32 {d}, {a};",
            "brev.b32 {d}, {a};",
            "cvt.rn.f32.u32 {d}, {a};",
            "shfl.sync.bfly.b32 {d}, {a}, 1, 31, -1;",
            "st.volatile.shared.b32 [own], {a}; ld.volatile.shared.b32 {d}, [own];",
            "st.volatile.global.b32 [out+512], {a}; add.u32 {d}, {a}, 1;",
            "atom.shared.exch.b32 {d}, [own], {a};",
        ],
    ),
    word("dp4a.u32.u32 {d}, {a}, {b}, {c};", 61),
    word("fma.rn.f16x2 {d}, {a}, {b}, {c};", 53),
    word("add.rn.f16x2 {d}, {a}, {b};", 53),
    word("mov.b32 [h, k], {a}; cvt.f32.f16 {d}, h;"),
    word("match.any.sync.b32 {d}, {a}, -1;", 70),
    word("movmatrix.sync.aligned.m8n8.trans.b16 {d}, {a};", 75),
    word("max.f16x2 {d}, {a}, {b};", 80),
    word("fma.rn.bf16x2 {d}, {a}, {b}, {c};", 80),
    word("cvt.rn.f16x2.f32 {d}, {a}, {b};", 80),
    word("redux.sync.add.u32 t, {a}, -1; xor.b32 {d}, t, {b};", 80),
    double("mad.wide.u32 {d}, {a}, {b}, {c};", 2, 1, 1, 2),
    double("add.u64 {d}, {a}, {b};", 2, 2, 2),
    double("fma.rn.f64 {d}, {a}, {b}, {c};", 2, 2, 2, 2),
    double("add.rn.f64 {d}, {a}, {b};", 2, 2, 2),
    double("cvt.rn.f32.f64 {d}, {a};", 1, 2),
    *(test._replace(text=f"{test.text} {use}") for test in COMPARISONS for use in PREDICATE_USES),
]
MATRIX_OPERATIONS = [
    mma(70, "m8n8k4", "f16.f16.f16.f16", 2, 2, 4),
    mma(70, "m8n8k4", "f32.f16.f16.f32", 2, 2, 8),
    mma(75, "m16n8k8", "f16.f16.f16.f16", 2, 1, 2),
    mma(75, "m16n8k8", "f32.f16.f16.f32", 2, 1, 4),
    mma(75, "m8n8k16", "s32.s8.s8.s32", 1, 1, 2),
    mma(80, "m16n8k16", "f16.f16.f16.f16", 4, 2, 2),
    mma(80, "m16n8k16", "f32.f16.f16.f32", 4, 2, 4),
    mma(80, "m16n8k16", "f32.bf16.bf16.f32", 4, 2, 4),
    mma(80, "m16n8k4", "f32.tf32.tf32.f32", 2, 1, 4),
    mma(80, "m16n8k8", "f32.tf32.tf32.f32", 4, 2, 4),
    mma(80, "m16n8k16", "s32.s8.s8.s32", 2, 1, 4),
    mma(80, "m16n8k32", "s32.s8.s8.s32", 4, 2, 4),
    mma(80, "m8n8k4", "f64.f64.f64.f64", 2, 2, 4),
    mma(89, "m16n8k32", "f32.e4m3.e4m3.f32", 4, 2, 4),
]
INPUTS = 16


class Chain:
    def __init__(self, dice: random.Random) -> None:
        self.dice = dice
        self.lines: list[str] = []
        self.words = INPUTS
        self.pairs = 0
        self.latest = [0]

    def new_pair(self) -> str:
        self.pairs += 1
        return f"%d{self.pairs}"

    def operand(self, words: list[int], paired: bool, copies: list[str], result: bool) -> str:
        names = [f"%r{number}" for number in words]
        if not paired:
            return ", ".join(names)
        pairs = [self.new_pair() for _ in names[::2]]
        for pair, low, high in zip(pairs, names[::2], names[1::2], strict=True):
            copies.append(f"mov.b64 [{low}, {high}], {pair};" if result else f"mov.b64 {pair}, [{low}, {high}];")
        return ", ".join(pairs)

    def link(self, operation: Operation) -> None:
        """Feeds the latest result into one source; the others are inputs."""
        results, *sources = operation.widths
        fed = self.dice.randrange(len(sources))
        plain_vectors = operation.text.startswith("mma") and "f64" not in operation.text
        before: list[str] = []
        after: list[str] = []
        names = {}
        for index, width in enumerate(sources):
            start = self.dice.randrange(INPUTS // width) * width
            words = list(range(start, start + width))
            if index == fed:
                taken = self.latest[-width:] if self.dice.random() < 0.5 else self.latest[:width]
                at = self.dice.choice([0, width - len(taken)])
                words[at : at + len(taken)] = taken
            names["abc"[index]] = self.operand(words, width > 1 and not plain_vectors, before, False)
        self.latest = list(range(self.words, self.words + results))
        self.words += results
        names["d"] = self.operand(self.latest, results > 1 and not plain_vectors, after, True)
        self.lines += [*before, operation.text.format(**names), *after]


def kernel(sm: int, number: int, links: int) -> str:
    dice = random.Random(number)
    usable = [operation for operation in OPERATIONS if operation.since <= sm]
    # From sm_80, m8n8k4 on halves is a call to a subroutine.
    matrices = [own for own in MATRIX_OPERATIONS if own.since <= sm and (own.since != 70 or sm < 80)]
    chain = Chain(dice)
    for _ in range(links):
        chain.link(dice.choice(matrices if matrices and dice.random() < 0.3 * (number % 3) else usable))
    loads = [f"ld.volatile.global.b32 %r{i}, [in+{i * 512}];" for i in range(INPUTS)]
    body = "\n".join(re.sub(r"\[((?:%|h,)[^\]]*)\]", r"{\1}", line) for line in chain.lines)
    newline = "\n"
    return f""".visible .entry chain_{number}(.param .u64 input, .param .u64 output, .param .u32 rounds, .param .u32 seed) {{
.reg .b32 %r<{chain.words}>, t, own, left; .reg .b64 %d<{chain.pairs + 1}>, in, out, at; .reg .b16 h, k; .reg .pred p, q;
.shared .align 4 .b8 scratch[512];
ld.param.u64 in, [input]; ld.param.u64 out, [output]; ld.param.u32 left, [rounds];
mov.u32 t, %tid.x; mul.wide.u32 at, t, 4; add.u64 in, in, at; add.u64 out, out, at;
mov.u32 own, scratch; mad.lo.u32 own, t, 4, own; st.volatile.shared.b32 [own], t;
{newline.join(loads)}
again: .pragma "nounroll";
{body}
xor.b32 %r0, %r0, %r{chain.latest[-1]};
{"sub.u32 left, left, 1; setp.ne.u32 p, left, 0; @p bra.uni again;" if number % 2 else ""}
st.volatile.global.b32 [out], %r0;
ret;
}}"""


def main() -> None:
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    sm, count, links = [*map(int, sys.argv[1:]), 100][:3]
    print(f".version 8.8\n.target sm_{sm}\n.address_size 64")
    for number in range(count):
        print(kernel(sm, number, links))


if __name__ == "__main__":
    main()
