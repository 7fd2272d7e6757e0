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

npuc_headers(
    name = "assembler",
    hdrs = [
        "assemble.hpp",
        "assembler.hpp",
    ],
    deps = [
        ":ethosu",
        "//targets/ethosu/sim",
    ],
)

npuc_headers(
    name = "device",
    hdrs = ["device.hpp"],
    deps = [
        "//:verify/device",
        "//targets/ethosu/cost",
        "//targets/ethosu/sim",
    ],
)

npuc_headers(
    name = "ethosu",
    hdrs = [
        "dense_map.hpp",
        "family.hpp",
        "passes.hpp",
        "u55.hpp",
        "u85.hpp",
        "variant_rules.hpp",
    ] + glob([
        "lower/*.hpp",
        "ops/*.hpp",
        "schedule/*.hpp",
        "support/*.hpp",
    ]),
    deps = [
        ":systems",
        "//passes",
        "//targets/ethosu/emit",
        "//targets/ethosu/weights",
    ],
)
