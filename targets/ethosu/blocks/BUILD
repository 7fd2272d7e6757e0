load("//bazel:library.bzl", "npuc_headers")

npuc_headers(
    name = "blocks",
    hdrs = glob(["*.hpp"]),
    visibility = ["//visibility:public"],
    deps = ["//targets/ethosu/cost"],
)
