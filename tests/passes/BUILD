load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "rules_test",
    srcs = ["rules_test.cpp"],
    data = glob(["cases/*.ir"]),
    deps = ["//tests/support"],
)

npuc_test(
    name = "bufferize_test",
    srcs = ["bufferize_test.cpp"],
    deps = ["//passes"],
)

npuc_test(
    name = "schedule_test",
    srcs = ["schedule_test.cpp"],
    deps = ["//tests/support"],
)
