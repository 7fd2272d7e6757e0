load("//bazel:library.bzl", "npuc_headers")

npuc_headers(
    name = "emit",
    hdrs = glob(["*.hpp"]),
    visibility = ["//visibility:public"],
    deps = ["//targets/ethosu/blocks"],
)
