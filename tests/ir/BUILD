load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "ir_test",
    srcs = ["ir_test.cpp"],
    deps = [
        "//:conformance/random",
        "//:ops",
    ],
)
