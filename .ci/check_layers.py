"""Holds each header's includes to the deps of its Bazel target.

Bazel does not: it compiles a header only within a source, which may see every layer.
"""

import re
import sys
from functools import cache
from pathlib import Path

HEADERS: dict[str, list[Path]] = {}
DEPS: dict[str, list[str]] = {}
FOLDERS = "include", "passes", "targets"


def read_package(folder: Path) -> None:
    """These BUILD files are also Python."""
    package = "//" + "/".join(folder.parts)

    def label(written: str) -> str:
        if written.startswith(":"):
            return package + written
        return written if ":" in written else f"{written}:{Path(written).name}"

    def glob(patterns: list[str], exclude: tuple[str, ...] = ()) -> list[str]:
        found = (str(path.relative_to(folder)) for pattern in patterns for path in folder.glob(pattern))
        return [path for path in found if path not in exclude]

    def library(name: str, hdrs: list[str], deps: tuple[str, ...] = (), **_: object) -> None:
        HEADERS[label(f":{name}")] = [(folder / path).resolve() for path in hdrs]
        DEPS[label(f":{name}")] = [label(each) for each in deps]

    ignored = dict.fromkeys(["load", "package", "exports_files"], lambda *_, **__: None)
    exec((folder / "BUILD").read_text(), {**ignored, "glob": glob, "cc_library": library, "npuc_headers": library})


@cache
def visible_from(target: str) -> frozenset[Path]:
    return frozenset(HEADERS.get(target, ())).union(*map(visible_from, DEPS.get(target, ())))


def main() -> int:
    for build in [Path("BUILD"), *(path for folder in FOLDERS for path in Path(folder).rglob("BUILD"))]:
        read_package(build.parent)
    owners = {header: target for target, headers in HEADERS.items() for header in headers}
    faults = []
    for path in sorted(path for folder in FOLDERS for path in Path(folder).rglob("*.hpp")):
        target = owners.get(path.resolve())
        if target is None:
            faults.append(f"{path} is in no target")
        elif target != "//:prebuilt/headers":  # their deps are those of //tools/units
            for name in re.findall(r"^#include <(npuc/.*?)>", path.read_text(), re.MULTILINE):
                if Path("include", name).resolve() not in visible_from(target):
                    faults.append(f"{path} includes <{name}>, which the deps of {target} do not have")
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
