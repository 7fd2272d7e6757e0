load("//bazel:library.bzl", "npuc_test")

exports_files(["scratch_folder.hpp"])

npuc_test(
    name = "io_test",
    srcs = [
        "io_test.cpp",
        "scratch_folder.hpp",
    ],
    deps = ["//:cli/io"],
)

npuc_test(
    name = "command_test",
    srcs = [
        "command_test.cpp",
        "scratch_folder.hpp",
        "workplace.hpp",
    ] + glob(["*_cases.hpp"]),
    data = [
        "//:docs/operators.md",
        "//tests/models",
    ],
    deps = [
        "//tests/support",
        "//tools/units:command",
    ],
)
