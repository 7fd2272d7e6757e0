load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "quantize_test",
    srcs = ["quantize_test.cpp"],
    data = ["//tests/models"],
    deps = [
        "//:quantize",
        "//tests/support",
    ],
)
