"""Turn fallway.h into a cffi module, so that Python never restates a struct or a signature.

Usage: declare.py HEADER MODULE
"""

import re
import sys
from pathlib import Path

import cffi


def with_includes(header: Path) -> str:
    return re.sub(
        r'#include "(.+)"',
        lambda found: with_includes(header.parent / found[1]),
        header.read_text(encoding="utf-8"),
    )


def declarations(header: Path) -> str:
    text = re.sub(r"/\*.*?\*/", "", with_includes(header), flags=re.DOTALL)
    for unwanted in (r"^#ifdef __cplusplus.*?^#endif", r"^static inline.*?^}", r"^#.*?$"):
        text = re.sub(unwanted, "", text, flags=re.DOTALL | re.MULTILINE)
    return text.replace("FWY_API", "")


def main() -> None:
    header, module = sys.argv[1:]
    ffi = cffi.FFI()
    ffi.cdef(declarations(Path(header)))
    ffi.set_source("_fallway.declarations", None)
    ffi.emit_python_code(module)


if __name__ == "__main__":
    main()
