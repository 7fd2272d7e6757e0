load("@rules_cc//cc:defs.bzl", "cc_library")

package(
    default_testonly = True,
    default_visibility = ["//visibility:public"],
)

cc_library(
    name = "support",
    hdrs = [
        "fixture.hpp",
        "running.hpp",
    ],
    deps = [
        "//:cli/io",
        "//:conformance/random",
        "//tools/units:compiler",
        "//tools/units:simulator",
    ],
)

cc_library(
    name = "toy",
    hdrs = ["toy.hpp"],
    deps = ["//:framework"],
)
