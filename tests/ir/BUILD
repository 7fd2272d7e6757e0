load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "ir_test",
    srcs = ["ir_test.cpp"],
    deps = [
        "//:ops",
        "//tests/support:random",
        "//tests/support:random_graph",
    ],
)
