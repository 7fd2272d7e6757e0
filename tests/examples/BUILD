load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "examples_test",
    srcs = glob(["*.cpp"]) + ["//tests/cli:scratch_folder.hpp"],
    data = [
        "//:docs/embedding.md",
        "//:docs/extending.md",
        "//examples:sources",
    ],
    deps = [
        "//examples:acme_toolchain",
        "//examples:tiny_toolchain",
        "//tools/units:assembler",
    ],
)
