load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:library.bzl", "npuc_test")

cc_library(
    name = "models",
    testonly = True,
    hdrs = [
        "damage.hpp",
        "rebuild.hpp",
    ],
    visibility = ["//tests/parsers:__pkg__"],
    deps = [
        "//:nnapi",
        "//tests/support",
    ],
)

npuc_test(
    name = "nnapi_test",
    srcs = ["nnapi_test.cpp"] + glob(["*.hpp"]),
    data = ["//tests/models"],
    deps = [
        "//:nnapi",
        "//tests/support",
        "//tools/units:command",
    ],
)
