load("//bazel:library.bzl", "npuc_headers")

npuc_headers(
    name = "weights",
    hdrs = glob(["*.hpp"]),
    visibility = ["//visibility:public"],
    deps = [
        "//:base",
        "//targets/ethosu:variants",
        "//targets/ethosu/isa",
    ],
)
