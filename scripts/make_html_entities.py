#!/usr/bin/env python3
"""Writes HTML's character references, as Python's own library has them, to standard output.

scripts/make_html_entities.py > host/ops/tokenize/formats/html_entity_table.c
"""

import html
import html.entities
import textwrap

HEADER = """\
/* Made by scripts/make_html_entities.py. The names are those of the WHATWG's HTML standard. */
#include "ops/tokenize/formats/html_entities.h"

/* clang-format off */"""


def literal(text: str) -> str:
    """C has no universal character names for most characters below U+00A0."""
    codes = map(ord, text)
    return "".join(
        f"\\{c:o}" if c < 0x80 else f"\\u{c:04x}" if c <= 0xFFFF else f"\\U{c:08x}" for c in codes
    )


def print_array(declaration: str, items: list[str]) -> None:
    lines = textwrap.wrap(" ".join(f"{item}," for item in items), 96, break_on_hyphens=False)
    print(f"{declaration} = {{", *(f"    {line}" for line in lines), "};", sep="\n")


def main() -> None:
    print(HEADER)
    names = sorted(html.entities.html5.items())
    entities = [f'{{"{name}","{literal(text)}"}}' for name, text in names]
    print_array("const html_entity html_entities[]", entities)
    print(f"const size_t html_entity_count = {len(entities)};\n")
    codes = [f"{ord(html.unescape(f'&#{code};')):#x}" for code in range(0x80, 0xA0)]
    print_array("const uint16_t html_c1_characters[]", codes)


if __name__ == "__main__":
    main()
