"""Kernels of the corpus, chosen by a seed, in the forms in which people edit them."""

import json
import os
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from measuring import PROGRAM, output_of

CORPUS = Path(os.environ.get("WARPSMITH_CORPUS", "/nonexistent"))
SEED = int(os.environ.get("WARPSMITH_SEED", "1"))
CONTROL = re.compile(r"^[-0-9a-f]{2}:.:.:.:.", re.MULTILINE)
LABEL = re.compile(r"^([\w.$]+):$", re.MULTILINE)
TRANSFER = re.compile(r"\b(BRA|BRX|JMP|CALL|CAL|RET|EXIT|BSSY|BSYNC|SSY|SYNC|PBK|BRK|PCNT|CONT|WARPSYNC)\b")


@dataclass
class RealKernel:
    cubin: Path
    name: str
    instructions: int

    @property
    def title(self) -> str:
        return f"{self.cubin.parent.name}, {self.cubin.suffixes[-2][1:]}, {self.instructions:,}"

    def source(self, *options: str) -> str:
        return output_of(PROGRAM, "extract", self.cubin, "-k", self.name, *options)


def kernels(least: int, most: int, pattern: str = "*/*.cubin") -> Iterator[RealKernel]:
    """Those with that many instructions, at most one from each library for each chip."""
    cubins = [path for path in sorted(CORPUS.glob(pattern)) if path.stat().st_size > 8 * least]
    chance = random.Random(SEED)
    chance.shuffle(cubins)
    seen = set()
    for cubin in cubins:
        if (cubin.parent, cubin.suffixes[-2]) in seen:
            continue
        listed = json.loads(output_of(PROGRAM, "list", "--json", cubin))
        if fitting := [own for own in listed if least <= own["instructions"] <= most and own["kind"] == "kernel"]:
            seen.add((cubin.parent, cubin.suffixes[-2]))
            chosen = chance.choice(fitting)
            yield RealKernel(cubin, chosen["name"], chosen["instructions"])


def split(source: str) -> tuple[str, str, str]:
    """The file's header, the kernel's directives after its name, and its code."""
    header, kernel = source.split("\n.kernel ", 1)
    directives, code = kernel.split("\n", 1)[1].split("\n\n", 1)
    return header, re.sub(r"(?m)^\.(origin|image).*\n?", "", directives), code


def can_repeat(source: str) -> bool:
    """Nothing but branches points at its code."""
    return not re.search(r"\b(CALL|CAL|BRX)\b|^\.(symbol|pinned|data)|; \.(?!desc|bits)", source, re.MULTILINE)


def many(source: str, copies: int) -> str:
    header, directives, code = split(source)
    return header + "".join(f"\n.kernel k{copy}\n{directives}\n\n{code}" for copy in range(copies))


def partly_written(directives: str, code: str) -> list[tuple[str, str, list[str]]]:
    """The `auto` names that some thread may read unwritten: each with its line's start, and the words that mean it."""
    blocks: dict[str, set[int]] = defaultdict(set)
    guarded: dict[str, bool] = {}
    for block, text in enumerate(LABEL.split(code)):
        for line in text.split("\n"):
            block += bool(TRANSFER.search(line)) << 20
            for word in re.findall(r"\b[a-z]\w*", line):
                guarded.setdefault(word, "@" in line)
                blocks[word].add(block)
    found = []
    for start, items in re.findall(r"(?m)^ *(\w* ?auto : )(.*)", directives):
        for item in items.split(", "):
            stem, _, last = item.rstrip(">").partition("<0-")
            words = [stem, *(f"{stem}{member}" for member in range(int(last or -1) + 1))]
            if any(guarded.get(word) or len(blocks[word]) > 1 for word in words):
                found.append((start, item, words))
    return found


def prefixed(code: str, words: set[str], prefix: str) -> str:
    return re.sub(r"(?<![\w.$])[\w$]+", lambda word: prefix * (word[0] in words) + word[0], code)


def longer(source: str, copies: int) -> str:
    """One kernel, in which each copy of the code goes on to the next where it would exit.

    The copies share most names, since a kernel may not have one for each value of ten. But a name that is not always
    written before it is read would carry its value from copy to copy, so each has its own of those if they fit.
    """
    header, directives, code = split(source)
    names = partly_written(directives, code) if copies > 1 else []
    if copies * sum(len(words) for _, _, words in names) > 13_000:
        names = []
    own = {*LABEL.findall(code), *(word for _, _, words in names for word in words)}
    parts, mapping = [], ""
    for copy in range(copies):
        part = prefixed(code, own, f"c{copy}_")
        mapping += "".join(f"{start}c{copy}_{item}\n" for start, item, _ in names)
        if copy + 1 < copies:
            part = re.sub(r"(?m)^\S* +EXIT;", f"3f:-:-:Y:f       BRA after_copy_{copy};", part) + f"after_copy_{copy}:\n"
        parts.append(part)
    directives = directives.replace("</REGISTER_MAPPING>", mapping + "</REGISTER_MAPPING>")
    return f"{header}\n.kernel k0\n{directives}\n\n{''.join(parts)}"


def stripped(source: str) -> str:
    return re.sub(r"\.reuse_flags \w+\n|\.reuse\b", "", CONTROL.sub(" " * 10, source))


def named(source: str, folder: Path) -> str:
    """With eight registers to spare, since a name that copies share must fit in all of them."""
    (folder / "unnamed.sass").write_text(source)
    output_of(PROGRAM, "assemble", folder / "unnamed.sass", "--force")
    text = output_of(PROGRAM, "extract", folder / "unnamed.cubin", "--names")
    text = re.sub(r"(?m)^\.attribute (max_threads|maxreg_count).*\n", "", text)
    return re.sub(r"(?m)(?<=^\.registers )\d+", lambda count: str(min(int(count[0]) + 8, 255)), text)


def in_blocks(source: str) -> str:
    lines, is_open = [], False
    for line in stripped(source).split("\n"):
        movable = line.startswith(" ") and not TRANSFER.search(line)
        if movable != is_open:
            lines.append("<SCHEDULE_BLOCK>" if movable else "</SCHEDULE_BLOCK>")
        is_open = movable
        lines.append(line)
    return "\n".join(lines)


def with_perl(source: str) -> str:
    """A script, a mapping, and inline Perl on every 500th line that has a number."""
    count = iter(range(1 << 30))
    source = re.sub(r"(?<=, )0x[0-9a-f]+(?=[,;])", lambda n: n[0] if next(count) % 500 else f'[+ "{n[0]}" +]', source)
    script = "<CODE>\nour $tile = 128; ''\n</CODE>\n<CONSTANT_MAPPING>\n  tile : 128\n</CONSTANT_MAPPING>\n"
    return source.replace("\n.kernel ", f"\n{script}.kernel ", 1)


Scale = Callable[[str, int], str]


def forms(source: str, scale: Scale, copies: int, folder: Path) -> dict[str, str]:
    scaled = scale(source, copies)
    return {
        "extracted": scaled,
        "stripped": stripped(scaled),
        "named": stripped(scale(named(longer(source, 1), folder), copies)),
        "in blocks": in_blocks(scaled),
        "with Perl": with_perl(scaled),
    }


def usual_source() -> tuple[RealKernel, str]:
    """A kernel of about 2,500 instructions for sm_90 that can be repeated."""
    return next((own, text) for own in kernels(2300, 2700, "*/*.sm_90.cubin") if can_repeat(text := own.source()))
