load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "weights",
    srcs = [
        "encode_test.cpp",
        "format_test.cpp",
        "samples.hpp",
    ],
    deps = [
        "//targets/ethosu/sim",
        "//targets/ethosu/weights",
    ],
)
