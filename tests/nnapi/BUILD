load("//bazel:library.bzl", "npuc_test")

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
