load("//bazel:library.bzl", "npuc_headers")

npuc_headers(
    name = "isa",
    hdrs = glob(["**/*.hpp"]),
    visibility = ["//visibility:public"],
    deps = [
        "//:base",
        "//targets/ethosu:variants",
    ],
)
