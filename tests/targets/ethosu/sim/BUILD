load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "sim_test",
    srcs = [
        "machine_test.cpp",
        "read_bytes.hpp",
        "streams_test.cpp",
    ],
    data = ["//tests/models"],
    deps = [
        "//tests/targets/ethosu/isa:assemble",
        "//tools/units:simulator",
    ],
)

cc_binary(
    name = "run_raw",
    testonly = True,
    srcs = [
        "read_bytes.hpp",
        "run_raw.cpp",
    ],
    copts = ["-O0"],
    deps = ["//tools/units:simulator"],
)
