"""Write the benchmarks' mixed text: half English, a fifth code, the rest Russian and Chinese.

Usage: mixed_text.py > mixed.txt

It needs Debian's dict-gcide, fortunes-ru and fortunes-zh. The code is Python's own library. Give
the result to a benchmark as --text, which makes as much distinct text of it as is needed.
"""

import gzip
import random
import re
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

SIZE = 12_000_000
FORTUNES = Path("/usr/share/games/fortunes")
TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def sample(texts: Iterable[bytes], size: float, chance: random.Random) -> list[bytes]:
    text = TERMINAL_COLOUR.sub("", b"\n".join(texts).decode(errors="ignore"))
    lines = text.encode().splitlines(keepends=True)
    chance.shuffle(lines)
    taken = []
    while size > 0:
        taken.append(lines.pop())
        size -= len(taken[-1])
    return taken


def main() -> None:
    english = [gzip.decompress(Path("/usr/share/dictd/gcide.dict.dz").read_bytes())]
    code = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    russian = sorted(path for path in (FORTUNES / "ru").iterdir() if not path.suffix)
    chinese = [FORTUNES / name for name in ("chinese", "tang300", "song100")]
    chance = random.Random(1)
    lines = sample(english, 0.5 * SIZE, chance)
    for paths, share in (code, 0.2), (russian, 0.15), (chinese, 0.15):
        lines += sample((path.read_bytes() for path in paths), share * SIZE, chance)
    chance.shuffle(lines)
    sys.stdout.buffer.writelines(lines)


if __name__ == "__main__":
    main()
