load("//bazel:library.bzl", "npuc_headers")

# The simulator sees nothing of the compiler: it must be able to disagree with it.
npuc_headers(
    name = "sim",
    hdrs = glob(["**/*.hpp"]),
    visibility = ["//visibility:public"],
    deps = [
        "//:base",
        "//:tflite/file",
        "//targets/ethosu:variants",
        "//targets/ethosu/isa",
    ],
)
