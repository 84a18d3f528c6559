"""Turn fallway.h into a cffi module, so that Python never restates a struct or a signature.

Usage: declare.py HEADER MODULE
"""

import re
import sys
from pathlib import Path

import cffi


def with_parts(folder: Path, name: str, seen: set[str]) -> str:
    """A header with the library's own includes put in place, each once."""
    if name in seen:
        return ""
    seen.add(name)
    text = (folder / name).read_text(encoding="utf-8")
    return re.sub(r"#include <(fallway/.*)>", lambda part: with_parts(folder, part[1], seen), text)


def declarations(header: Path) -> str:
    text = re.sub(r"/\*.*?\*/", "", with_parts(header.parent, header.name, set()), flags=re.DOTALL)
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
