load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "systems_test",
    srcs = ["systems_test.cpp"],
    deps = ["//targets/ethosu:systems"],
)
