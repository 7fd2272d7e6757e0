load("@rules_cc//cc:defs.bzl", "cc_test")

exports_files(["lstm.tflite"])

cc_test(
    name = "embed",
    srcs = ["embed.cpp"],
    args = ["$(rootpath lstm.tflite)"],
    copts = ["-O0"],
    data = ["lstm.tflite"],
    linkstatic = True,
    deps = ["//tools/units:compiler"],
)

cc_test(
    name = "vendor",
    srcs = [
        "acme.hpp",
        "vendor.cpp",
    ],
    copts = ["-O0"],
    linkstatic = True,
    deps = [
        "//tools/units:compiler",
        "//tools/units:simulator",
    ],
)
