load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

# Dependencies are the system's by default. Swap one with --@npuc//bazel:boost=@their//:target.
cc_library(name = "system")

[label_flag(
    name = name,
    build_setting_default = ":system",
) for name in [
    "boost",
    "cli11",
    "doctest",
    "flatbuffers",
    "fmt",
]]

# Only the command links it, to read and write .npz files.
cc_library(
    name = "system_minizip",
    linkopts = [
        "-lminizip",
        "-lz",
    ],
)

label_flag(
    name = "minizip",
    build_setting_default = ":system_minizip",
)

# The command that the rules of defs.bzl run. See installed.bzl for one that needs no build.
label_flag(
    name = "command",
    build_setting_default = "//tools:npuc",
)
