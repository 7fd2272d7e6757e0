load("//bazel:library.bzl", "npuc_headers")

# Target-free: nothing here may see a target or a front end.
npuc_headers(
    name = "passes",
    hdrs = glob(["**/*.hpp"]),
    visibility = ["//visibility:public"],
    deps = ["//:framework"],
)
