#!/bin/bash
# bazel/local_registry.sh FOLDER BAZEL
# Makes a module registry in FOLDER (an absolute path), so that Bazel 7 can build from MODULE.bazel with no download.
# rules_cc and rules_java are Debian's, platforms is the one inside BAZEL, and modules that C++ does not use are empty.
set -euo pipefail
registry=$1 bazel=$2
sources=$registry/src

mkdir -p "$sources"
echo '{}' >"$registry/bazel_registry.json"
unzip -qo "$bazel" 'platforms/*' -d "$sources"
for language in cc java; do cp -rLT "/usr/share/bazel/rules/$language" "$sources/rules_$language"; done

{
  unzip -p "$bazel" embedded_tools/MODULE.bazel
  cat "$(dirname "$0")/../MODULE.bazel"
  echo 'bazel_dep(name = "platforms", version = "0.0.7")'
} | sed -n 's/^bazel_dep(name = "\([^"]*\)", version = "\([^"]*\)".*/\1 \2/p' | while read -r name version; do
  module=$registry/modules/$name/$version
  mkdir -p "$module" "$sources/$name"
  touch "$sources/$name/WORKSPACE"
  echo "{\"type\": \"local_path\", \"path\": \"$sources/$name\"}" >"$module/source.json"
  echo "module(name = '$name', version = '$version')" >"$module/MODULE.bazel"
  if [ "$name" = platforms ]; then
    echo "use_repo(use_extension('//host:extension.bzl', 'host_platform'), 'host_platform')" >>"$module/MODULE.bazel"
  fi
done
