load("@rules_cc//cc:defs.bzl", "cc_library")

package(
    default_testonly = True,
    default_visibility = ["//visibility:public"],
)

cc_library(
    name = "random",
    hdrs = ["random.hpp"],
    deps = ["//:ir"],
)

cc_library(
    name = "support",
    hdrs = [
        "fixture.hpp",
        "running.hpp",
    ],
    deps = [
        ":random",
        "//:cli/io",
        "//tools/units:compiler",
        "//tools/units:simulator",
    ],
)

cc_library(
    name = "toy",
    hdrs = ["toy.hpp"],
    deps = ["//:framework"],
)

cc_library(
    name = "random_graph",
    hdrs = ["random_graph.hpp"],
    deps = [
        ":random",
        "//:ops",
    ],
)
