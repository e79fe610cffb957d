"""CUDA kernels that mix arithmetic at random, so that nearly every instruction lies on a data path."""

import random

# u is an unsigned, w a 64-bit unsigned, f a float, h a pair of halves and d a double. Each letter in braces
# becomes some variable of that type.
FAMILIES = {
    "integer": [
        "{u} = {u} + {u} + {u}",
        "{u} = {u} * {u} + {u}",
        "{u} ^= {u} & ~{u}",
        "{u} += __funnelshift_l({u}, {u}, 7)",
        "{u} += __byte_perm({u}, {u}, 0x5140)",
        "{u} += {u} < {u} ? {u} : {u}",
        "{u} ^= min({u}, {u})",
        "{u} += __umulhi({u}, {u})",
        "{u} = __dp4a({u}, {u}, {u})",
        "{u} += abs(int({u})) + __sad({u}, {u}, 1)",
        "{u} ^= __popc({u}) + __brev({u})",
        "if ({u} & 8) {u} += {u} >> 3",
    ],
    "wide": [
        "{w} += {w}",
        "{w} += (unsigned long long){u} * {u}",
        "{w} = {w} * {w} + {w}",
        "{w} ^= {w} >> 13",
        "{w} += __umul64hi({w}, {w})",
        "{u} += {w} < {w}",
        "{u} ^= {w} >> 32",
    ],
    "float": [
        "{f} = {f} * {f} + 0.3f",
        "{f} = {f} * 0.5f - {f} * 0.25f",
        "{f} = fmaxf({f}, -{f}) - 0.4f",
        "{f} = {f} < {f} ? {f} : -{f}",
        "{f} = __sinf({f} + {f})",
        "{f} = real({u})",
        "{u} += bits({f})",
        "{u} ^= int({f} * 999)",
        "{f} = int({u}) * 1e-10f",
    ],
    "half": [
        "{h} = __hfma2({h}, {h}, __float2half2_rn(0.2f))",
        "{h} = __hsub2(__hmul2({h}, {h}), __hmax2({h}, {h}))",
        "{h} = __floats2half2_rn({f}, real({u}))",
        "{f} = __low2float({h})",
        "{u} += __hlt2_mask({h}, {h}) & {u}",
        "{u} += __half_as_ushort(__high2half({h})) + __hbgt2({h}, {h})",
    ],
    "double": [
        "{d} = {d} * {d} + 0.1",
        "{d} = 0.5 * ({d} - {d})",
        "{d} = {d} < {d} ? {d} : 0.3",
        "{d} = real({u})",
        "{u} += bits({d})",
    ],
    "warp": [
        "{u} += __shfl_xor_sync(lanes, {u}, 3)",
        "{u} ^= __ballot_sync(lanes, {u} & 4)",
        "{u} += __reduce_add_sync(lanes, {u})",
        "{u} += __match_any_sync(lanes, {u} & 3)",
        "{u} += __any_sync(lanes, {u} < 99999999) ? {u} : 5",
        "{u} ^= __shfl_sync(lanes, {u}, 0) * 9 + 1",
        "same = same * 33 + (same >> 5 ^ blockIdx.x); {u} += same",
        "{u} ^= same & 16 ? same << 3 : {u}",
    ],
}
STARTS = {
    "u": ("unsigned", "word", "{}"),
    "w": ("unsigned long long", "word * 0x9e3779b97f4a7c15ull", "unsigned({0} ^ {0} >> 32)"),
    "f": ("float", "real(word)", "bits({})"),
    "h": ("half2", "__floats2half2_rn(real(word), real(word << 9))", "reinterpret_cast<unsigned&>({})"),
    "d": ("double", "real(word)", "bits({})"),
}


class Variables(dict[str, str]):
    def __init__(self, dice: random.Random, count: int) -> None:
        self.dice, self.count = dice, count

    def __missing__(self, kind: str) -> str:
        return f"{kind}{self.dice.randrange(self.count)}"


def kernel(name: str, dice: random.Random) -> str:
    # Few variables give long chains, and many keep the units busy.
    count = dice.choice([2, 3, 4, 6])
    choices = [line for family in dice.sample(sorted(FAMILIES), dice.randint(1, 3)) for line in FAMILIES[family]]
    lines = ["unsigned word = in[i], same = n + blockIdx.x, sum = 0"]
    for kind, (type_name, start, _) in STARTS.items():
        lines += [f"word = word * 69069 + 1; {type_name} {kind}{number} = {start}" for number in range(count)]
    lines += [dice.choice(choices).format_map(Variables(dice, count)) for _ in range(120)]
    for kind, (_, _, word) in STARTS.items():
        lines += [f"sum = sum * 31 + {word.format(f'{kind}{number}')}" for number in range(count)]
    body = ";\n    ".join([*lines, "out[i] = sum"])
    loop = f"#pragma unroll 1\n  for (int i = thread(); i < 2 * threads(); i += threads()) {{\n    {body};\n  }}"
    return f"BODY({name}_body) {{\n{loop}\n}}\nKERNEL({name}, {name}_body<0>)\n"


def source(seed: int, count: int) -> str:
    dice = random.Random(seed)
    return '#include "kernels.cuh"\n' + "".join(kernel(f"mixture_{number}", dice) for number in range(count))
