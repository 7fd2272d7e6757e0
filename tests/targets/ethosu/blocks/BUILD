load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "blocks_test",
    srcs = [
        "blocks_test.cpp",
        "exhaustive.hpp",
    ],
    deps = [
        "//targets/ethosu/blocks",
        "//tests/targets/ethosu/cost:samples",
    ],
)
