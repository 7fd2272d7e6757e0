load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:library.bzl", "npuc_test")

cc_library(
    name = "assemble",
    testonly = True,
    hdrs = ["assemble.hpp"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//bazel:doctest",
        "//targets/ethosu/isa",
    ],
)

npuc_test(
    name = "isa_test",
    srcs = ["isa_test.cpp"],
    deps = [":assemble"],
)
