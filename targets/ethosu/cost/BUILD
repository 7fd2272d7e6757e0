load("//bazel:library.bzl", "npuc_headers")

npuc_headers(
    name = "cost",
    hdrs = glob(["*.hpp"]),
    visibility = ["//visibility:public"],
    deps = ["//targets/ethosu/isa"],
)
