load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "file_test",
    srcs = [
        "package_test.cpp",
        "read_write_test.cpp",
        "samples.hpp",
    ],
    data = ["//tests/models"],
    deps = [
        "//:cli/io",
        "//:tflite/file",
    ],
)
