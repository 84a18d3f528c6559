"""Print each way in which later headers break a program that was built on earlier ones.

Usage: compare_headers.py EARLIER_FOLDER LATER_FOLDER...

The headers are read by pattern, which their formatting allows. The compiler gives the numbers.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

MAY_CHANGE = re.compile(r"FWY_VERSION_MINOR|FWY_VERSION_PATCH|FWY_ABI_MINOR")
MAY_GROW = re.compile(r"struct_size;|Later releases may add members")


def declarations(folders):
    """The #include lines for all of the headers, and their text."""
    paths = [(folder, path) for folder in folders for path in sorted(Path(folder).rglob("*.h"))]
    includes = "".join(f"#include <{path.relative_to(folder)}>\n" for folder, path in paths)
    return includes, "".join(path.read_text() for _, path in paths)


def uncommented(text):
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def structs(text):
    """Each struct's name, whether it may grow, and its members' declarations by name."""
    pattern = r"(?:^/\*.*\*/\n)?^(?:typedef )?struct (\w+) \{\n((?s:.*?))^\}"
    for found in re.finditer(pattern, text, re.MULTILINE):
        members = {}
        for declaration in re.sub(r"union \{|\}", "", uncommented(found[2])).split(";"):
            declaration = " ".join(declaration.split())
            function = re.search(r"\(\*(\w+)\)", declaration)
            names = re.findall(r"(\w+)(?:\[\w+\])*(?:,|$)", declaration)
            members |= dict.fromkeys([function[1]] if function else names, declaration)
        yield found[1], bool(MAY_GROW.search(found[0])), members


def compile_and_run(folders, source):
    """What the program prints, or else the compiler's complaints."""
    with tempfile.TemporaryDirectory() as scratch:
        command = ["cc", "-std=c11", "-xc", "-", "-o", f"{scratch}/a"]
        command += [f"-I{folder}" for folder in folders]
        built = subprocess.run(command, input=source, capture_output=True, text=True)
        if built.returncode:
            sys.exit(built.stderr)
        return subprocess.check_output([f"{scratch}/a"], text=True)


def measure(folders):
    """Each constant's value, struct's size, and member's offset and size."""
    includes, text = declarations(folders)
    code = uncommented(text)
    numbers = {name: [name] for name in re.findall(r"^ +(FWY_\w+) =", code, re.MULTILINE)}
    for name in re.findall(r'^#define (FWY_\w+) (?!["_]|\(\(void)', code, re.MULTILINE):
        numbers[name] = [name]
    for name, _, members in structs(text):
        numbers[name] = [f"sizeof({name})"]
        for member in members:
            numbers[f"{name}.{member}"] = [
                f"offsetof({name}, {member})",
                f"sizeof((({name} *)0)->{member})",
            ]
    prints = "".join(
        f'printf("{name} %.21Lg\\n", (long double)({value}));\n'
        for name, values in numbers.items()
        for value in values
    )
    output = compile_and_run(folders, f"#include <stdio.h>\n{includes}int main(void) {{{prints}}}")
    measured = {name: [] for name in numbers}
    for name, value in map(str.split, output.splitlines()):
        measured[name].append(float(value))
    return measured | dict(re.findall(r'^#define (FWY_\w+) (".*")', code, re.MULTILINE))


def check_types(earlier_text, later):
    """Restating a function, a function type or a member compiles only if its type is unchanged."""
    code = uncommented(earlier_text)
    restated = re.findall(r"^typedef [^;{]*\w\([^;]*;", code, re.MULTILINE)
    for declaration, name in re.findall(r"^(FWY_API [^;(]*?(\w+)\([^;]*;)", code, re.MULTILINE):
        restated += [f'_Static_assert(sizeof &{name}, "");', declaration]
    for name in re.findall(r"^static inline [^(]*?(\w+)\(", code, re.MULTILINE):
        restated.append(f'_Static_assert(sizeof &{name}, "");')
    for name, _, members in structs(earlier_text):
        fields = "".join(f"{each};" for each in dict.fromkeys(members.values()))
        restated.append(f"struct earlier_{name} {{{fields}}};")
        restated += [
            f"_Static_assert(__builtin_types_compatible_p(__typeof__(&(({name} *)0)->{member}), "
            f'__typeof__(&((struct earlier_{name} *)0)->{member})), "{name}.{member} is retyped");'
            for member in members
        ]
    compile_and_run(later, declarations(later)[0] + "\n".join(restated) + "int main(void) {}")


def main():
    earlier, later = sys.argv[1:2], sys.argv[2:]
    earlier_text = declarations(earlier)[1]
    before, after = measure(earlier), measure(later)
    growing = {name for name, may_grow, _ in structs(earlier_text) if may_grow}
    breaks = [
        f"{name} was {value}, and is {after.get(name, 'gone')}"
        for name, value in before.items()
        if after.get(name) != value and name not in growing and not MAY_CHANGE.match(name)
    ]
    # An earlier program's padding may hold anything, so it cannot become a member.
    for name in after.keys() - before.keys():
        struct = name.partition(".")[0]
        if struct in before and after[name][0] < before[struct][0]:
            breaks.append(f"{name} lies within the earlier struct")
    if breaks:
        sys.exit("\n".join(breaks))
    check_types(earlier_text, later)
    print(f"{len(before)} constants, structs and members are unchanged")


main()
