load("//bazel:library.bzl", "npuc_units")

package(default_visibility = ["//visibility:public"])

# Each unit instantiates one heavy part of the header-only library, so that the command and the tests only link it.
# The headers of include/npuc/prebuilt declare what they hold.

npuc_units(
    name = "simulator",
    srcs = ["simulator.cpp"],
    deps = [
        "//:prebuilt/headers",
        "//targets/ethosu/sim",
    ],
)

npuc_units(
    name = "compiler",
    srcs = [
        "ethosu.cpp",
        "front_end.cpp",
        "operators.cpp",
        "passes.cpp",
        "schedule.cpp",
        "toolchain.cpp",
        "tosa.cpp",
        "u55.cpp",
        "u85.cpp",
    ],
    deps = [
        "//:npuc",
        "//:prebuilt/headers",
    ],
)

# Reading a command line need not be fast, and CLI11 is slow to optimise.
npuc_units(
    name = "flags",
    srcs = ["flags.cpp"],
    copts = ["-O1"],
    visibility = ["//visibility:private"],
    deps = ["//:cli"],
)

npuc_units(
    name = "assembler",
    srcs = ["assembler.cpp"],
    deps = [
        ":compiler",
        ":simulator",
        "//targets/ethosu:assembler",
    ],
)

npuc_units(
    name = "command",
    srcs = [
        "command.cpp",
        "conformance.cpp",
        "devices.cpp",
        "quantize.cpp",
        "verify.cpp",
    ],
    deps = [
        ":compiler",
        ":flags",
        ":simulator",
        "//:cli",
    ],
)
