"""Turn fallway.h into a cffi module, so that Python never restates a struct or a signature.

Usage: declare.py HEADER MODULE
"""

import re
import sys
from pathlib import Path

import cffi


def declarations(header: Path) -> str:
    text = re.sub(r"/\*.*?\*/", "", header.read_text(encoding="utf-8"), flags=re.DOTALL)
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
