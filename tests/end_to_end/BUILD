load("//bazel:library.bzl", "npuc_test")

npuc_test(
    name = "end_to_end_test",
    srcs = glob(["*.cpp"]),
    data = ["//tests/models"],
    deps = [
        "//:conformance/random",
        "//tests/support",
    ],
)
