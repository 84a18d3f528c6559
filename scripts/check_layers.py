"""Fail if an include points the wrong way, or if a struct's name is used too often.

Usage: check_layers.py [ROOT]
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# A folder may include only itself and the folders on earlier lines. Those on one line are peers,
# which may not include one another.
PLUGIN_API = ["plugin-api/include", "plugin-api/support"]
HOST = [
    *PLUGIN_API,
    "host/include",
    "host/os",
    "host/base",
    "host/config host/cache",
    "host/memory",
    "host/backend",
    "host/dispatch",
    "host/io",
    "host/ops/replace host/ops/tokenize host/ops/tiles host/ops/align",
    "host/pipelines/reader",
    "host/pipelines/corpus host/pipelines/rewrite host/pipelines/search",
    "host/engine",
    "host/programs/worker host/programs/conformance host/programs/cuda-replace",
    "host/programs/cli",
]
PLUGINS = [
    *PLUGIN_API,
    "plugins/common",
    "plugins/reference plugins/algorithms",
    "plugins/cpu plugins/gpu",
    "plugins/cpu-avx512",
    "plugins/cpu-avx2 plugins/cuda plugins/opencl plugins/gpu-template",
    "plugins/cpu-neon",
]
TEMPLATE = ["plugin-api/include", "plugin-api/template"]

# What the order allows but the design does not: the reference shares no algorithm, and programs
# other than the worker use the library only through its public header.
LIBRARY_INSIDES = r"host/(?!include|os|programs)"
FORBIDDEN = [
    ("plugins/(?!reference)", "plugins/reference"),
    ("host/programs/(?!worker)", LIBRARY_INSIDES),
]

INCLUDE_ROOTS = ["host", "host/include", "plugins", "plugin-api", "plugin-api/include"]
SOURCE_SUFFIXES = {".c", ".h", ".cl", ".clh", ".cu"}
LINUX_HEADERS = re.compile(
    r"linux/|(sched|spawn|signal|poll)\.h|sys/(mman|socket|wait|auxv|sysinfo|syscall|resource|xattr|eventfd)\.h"
)
MOST_DEFINITIONS = 2


def place_of(path: str, layers: list[str]) -> tuple[int, str] | None:
    for level, line in enumerate(layers):
        for folder in line.split():
            if path.startswith(folder + "/"):
                return level, folder
    return None


def may_include(source: str, target: str) -> bool:
    if any(re.match(user, source) and re.match(used, target) for user, used in FORBIDDEN):
        return False
    for layers in (HOST, PLUGINS, TEMPLATE):
        here, there = place_of(source, layers), place_of(target, layers)
        if here and there and (here == there or there[0] < here[0]):
            return True
    return False


def include_faults(root: Path, path: Path, text: str) -> Iterator[str]:
    source = path.relative_to(root).as_posix()
    for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', text, re.MULTILINE):
        places = [path.parent, *(root / each for each in INCLUDE_ROOTS)]
        found = next((place / name for place in places if (place / name).is_file()), None)
        if found and not may_include(source, found.resolve().relative_to(root).as_posix()):
            yield f"{source}: may not include {name}"
        if LINUX_HEADERS.match(name) and re.match(LIBRARY_INSIDES, source):
            yield f"{source}: <{name}> belongs behind host/os"


def faults(root: Path) -> Iterator[str]:
    definitions = defaultdict(list)
    for top in ("plugin-api", "host", "plugins"):
        for path in sorted((root / top).rglob("*")):
            if path.suffix in SOURCE_SUFFIXES:
                text = path.read_text(encoding="utf-8")
                yield from include_faults(root, path, text)
                for name in re.findall(r"\bstruct (\w+) \{", text):
                    definitions[name].append(path.relative_to(root).as_posix())
    for name, paths in definitions.items():
        if len(paths) > MOST_DEFINITIONS:
            yield f"struct {name} is defined in {', '.join(paths)}"


def main() -> None:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent).resolve()
    sys.exit("\n".join(faults(root)) or None)


if __name__ == "__main__":
    main()
