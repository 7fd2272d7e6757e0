load("//bazel:library.bzl", "npuc_test")

[npuc_test(
    name = name,
    srcs = [
        name + ".cpp",
        "random_program.hpp",
    ],
    deps = deps + [
        "//targets/ethosu/emit",
        "//tests/targets/ethosu/cost:samples",
    ],
) for name, deps in [
    ("stream_writer_test", []),
    (
        "round_trip_test",
        ["//targets/ethosu/sim"],
    ),
]]
