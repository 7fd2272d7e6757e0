load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "weights",
    srcs = ["weights.cpp"],
    deps = ["//targets/ethosu/weights"],
)
