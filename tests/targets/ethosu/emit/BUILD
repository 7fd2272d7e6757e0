load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "emit_test",
    srcs = glob(["*pp"]),
    deps = [
        "//targets/ethosu/emit",
        "//targets/ethosu/sim",
        "//tests/targets/ethosu/cost:samples",
    ],
)
