load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "passes_test",
    srcs = [
        "rules_test.cpp",
        "schedule_test.cpp",
    ],
    data = glob(["cases/*.ir"]),
    deps = ["//tests/support"],
)

npuc_test(
    name = "bufferize_test",
    srcs = ["bufferize_test.cpp"],
    deps = ["//passes"],
)
