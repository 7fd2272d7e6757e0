#!/bin/bash
# cmake/package.sh COMMAND FOLDER [DEBIAN_PACKAGE...]
# Writes the .deb and the tarball to FOLDER. COMMAND is npuc as Bazel builds it on Debian: statically linked.
# It holds code of the Debian packages, whose notices go with it.
set -euo pipefail
umask 022
build=$(mktemp -d)
trap 'rm -r "$build"' EXIT

cmake -S "$(dirname "$0")/.." -B "$build" --log-level=WARNING -DNPUC_EXECUTABLE="$(realpath "$1")" \
  -DNPUC_LINKED_PACKAGES="$(IFS=';' && echo "${*:3}")" >/dev/null
(cd "$build" && cpack >/dev/null)
mkdir -p "$2"
for package in "$build"/npuc*.{deb,tar.gz}; do
  cp "$package" "$2"
  echo "Written $2/${package##*/}"
done
