load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

# Each unit instantiates one heavy part of the header-only library, so that the command and the tests only link it.

cc_library(
    name = "simulator",
    srcs = ["simulator.cpp"],
    hdrs = ["simulator.hpp"],
    deps = ["//targets/ethosu/sim"],
)

cc_library(
    name = "compiler",
    srcs = [
        "ethosu.cpp",
        "front_end.cpp",
        "passes.cpp",
        "schedule.cpp",
        "toolchain.cpp",
        "u55.cpp",
        "u85.cpp",
    ],
    hdrs = ["compiler.hpp"],
    textual_hdrs = glob(["*.inc"]),
    deps = ["//:npuc"],
)
