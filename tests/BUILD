load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "main",
    testonly = True,
    srcs = ["main.cpp"],
    copts = ["-O0"],
    visibility = ["//visibility:public"],
    deps = ["//bazel:doctest"],
)
