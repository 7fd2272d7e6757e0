load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//bazel:library.bzl", "npuc_test")

cc_library(
    name = "damage",
    testonly = True,
    hdrs = [
        "damage.hpp",
        "soundness.hpp",
    ],
    deps = [
        "//tests/support",
        "//tools/units:command",
    ],
)

npuc_test(
    name = "damage_test",
    srcs = ["damage_test.cpp"],
    data = ["//tests/models"],
    deps = [":damage"],
)

# It needs clang and the flags of `.ci/full parsers`.
cc_binary(
    name = "fuzzer",
    testonly = True,
    srcs = [
        "arrays.hpp",
        "fuzzer.cpp",
        "models.hpp",
        "parser.hpp",
        "streams.hpp",
    ],
    linkopts = [
        "-fsanitize=fuzzer",
        "-fsanitize-link-c++-runtime",
    ],
    tags = ["manual"],
    deps = [
        ":damage",
        "//tests/nnapi:models",
    ],
)
