load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

exports_files(["lstm.tflite"])

filegroup(
    name = "sources",
    srcs = glob(["**"]),
    visibility = ["//tests:__subpackages__"],
)

[cc_test(
    name = name,
    srcs = [name + ".cpp"],
    args = ["$(rootpath lstm.tflite)"],
    copts = ["-O0"],
    data = ["lstm.tflite"],
    linkstatic = True,
    deps = deps,
) for name, deps in {
    "build_graph": [
        "//tools/units:compiler",
        "//tools/units:simulator",
    ],
    "by_hand": ["//tools/units:assembler"],
    "embed": ["//tools/units:compiler"],
    "nnapi_driver": [
        "//:nnapi",
        "//tools/units:compiler",
        "//tools/units:simulator",
    ],
}.items()]

# Each vendor's toolchain, and the cases that it gives the conformance suite.
VENDORS = {
    "acme": [
        "acme/channel_shuffle.ir",
        "lstm.tflite",
    ],
    "tiny": ["lstm.tflite"],
}

[cc_library(
    name = name + "_toolchain",
    srcs = glob(
        [name + "/*.cpp"],
        exclude = [name + "/main.cpp"],
    ),
    hdrs = glob([name + "/*.hpp"]),
    copts = ["-O0"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//tools/units:command"],
) for name in VENDORS]

# Each vendor's own command. As a test, it runs the conformance suite.
[cc_test(
    name = name + "_npuc",
    srcs = [name + "/main.cpp"],
    args = ["conform"] + ["$(rootpath %s)" % case for case in cases],
    copts = ["-O0"],
    data = cases,
    linkstatic = True,
    deps = [name + "_toolchain"],
) for name, cases in VENDORS.items()]
