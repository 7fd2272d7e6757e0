load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "io_test",
    srcs = ["io_test.cpp"],
    deps = ["//:cli/io"],
)
