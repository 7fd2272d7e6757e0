#!/bin/bash
# python/wheel.sh COMMAND FOLDER [DEBIAN_PACKAGE...]
# Writes the wheel to FOLDER. COMMAND is statically linked, so the wheel suits any Linux on this kind of processor.
# The command holds code of the Debian packages, whose notices go with it.
set -euo pipefail
umask 022
root=$(dirname "$0")/..
version=$("$1" --version | cut -d' ' -f2)
files=$(mktemp -d)
trap 'rm -r "$files"' EXIT
about=$files/npuc-$version.dist-info

# As a script, pip puts the command itself on PATH, and it starts without Python.
install -Ds "$1" "$files/npuc-$version.data/scripts/npuc"
install -Dm644 -t "$files/npuc" "$root"/python/npuc/{*.py,py.typed}
install -Dm644 -t "$about/licenses" "$root/LICENSE"
for package in "${@:3}"; do install -Dm644 "/usr/share/doc/$package/copyright" "$about/licenses/third-party/$package"; done

cat - "$root/docs/executorch.md" >"$about/METADATA" <<END
Metadata-Version: 2.1
Name: npuc
Version: $version
Summary: A compiler for Arm Ethos-U NPUs, which takes the place of Vela
Requires-Python: >=3.10
Classifier: Typing :: Typed
Description-Content-Type: text/markdown

END
cat >"$about/WHEEL" <<END
Wheel-Version: 1.0
Generator: npuc
Root-Is-Purelib: false
Tag: py3-none-manylinux_2_17_$(uname -m)
Tag: py3-none-musllinux_1_1_$(uname -m)
END

# The dates in the archive are the first that it can hold, so the same command gives the same wheel.
mkdir -p "$2"
SOURCE_DATE_EPOCH=315532800 /usr/bin/python3 -m wheel pack --dest-dir "$2" "$files" >/dev/null
echo Written "$2/npuc-$version"-*.whl
