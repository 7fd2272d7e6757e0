load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:library.bzl", "npuc_test")

cc_library(
    name = "samples",
    testonly = True,
    hdrs = ["samples.hpp"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//targets/ethosu/isa"],
)

npuc_test(
    name = "cost_test",
    srcs = ["cost_test.cpp"],
    deps = [
        ":samples",
        "//targets/ethosu/cost",
    ],
)
