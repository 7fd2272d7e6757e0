load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

# The layers, lowest first. Each sees only the headers of its deps.
[cc_library(
    name = name,
    hdrs = glob(["include/npuc/%s/**/*.hpp" % name]),
    strip_include_prefix = "include",
    deps = deps,
) for name, deps in [
    ("meta", ["//bazel:boost"]),
    ("base", [":meta", "//bazel:fmt"]),
    ("tflite/file", [":base", "//bazel:flatbuffers"]),
]]

# The command's files: whole-file input and output, .npy arrays and Vela's .ini files.
cc_library(
    name = "cli/io",
    hdrs = [
        "include/npuc/cli/files.hpp",
        "include/npuc/cli/npy.hpp",
        "include/npuc/cli/vela_ini.hpp",
    ],
    strip_include_prefix = "include",
    deps = [
        ":base",
        "//targets/ethosu:systems",
    ],
)
