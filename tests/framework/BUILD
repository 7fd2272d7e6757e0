load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "framework_test",
    srcs = ["framework_test.cpp"],
    deps = ["//tests/support:toy"],
)
