load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "math_test",
    srcs = ["math_test.cpp"],
    deps = ["//:ops"],
)
