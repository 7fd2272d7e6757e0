load("//bazel:library.bzl", "npuc_headers")

package(default_visibility = ["//visibility:public"])

npuc_headers(
    name = "variants",
    hdrs = ["variants.hpp"],
)

npuc_headers(
    name = "systems",
    hdrs = [
        "stock_systems.hpp",
        "systems.hpp",
    ],
    deps = [
        ":variants",
        "//:base",
    ],
)
