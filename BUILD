load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

exports_files(glob(["docs/*.md"]))

# The layers, lowest first. Each sees only the headers of its deps.
LAYERS = {
    "meta": ["//bazel:boost"],
    "base": [
        ":meta",
        "//bazel:fmt",
    ],
    "ir": [":base"],
    "ops": [":ir"],
    "real": [":ops"],
    "framework": [":ops"],
    "tflite/file": [
        ":base",
        "//bazel:flatbuffers",
    ],
    "tflite/ops": [
        ":framework",
        ":tflite/file",
    ],
}

[cc_library(
    name = name,
    hdrs = glob(["include/npuc/%s/**/*.hpp" % name]),
    strip_include_prefix = "include",
    deps = deps,
) for name, deps in LAYERS.items()]

cc_library(
    name = "tflite",
    hdrs = glob(["include/npuc/tflite/*.hpp"]),
    strip_include_prefix = "include",
    deps = [
        ":real",
        ":tflite/ops",
    ],
)

# The front end for Android's Neural Networks API: <npuc/nnapi.hpp>.
cc_library(
    name = "nnapi",
    hdrs = ["include/npuc/nnapi.hpp"] + glob(["include/npuc/nnapi/**/*.hpp"]),
    strip_include_prefix = "include",
    deps = [
        ":tflite",
        "//passes",
    ],
)

cc_library(
    name = "tosa",
    hdrs = glob(["include/npuc/tosa/**/*.hpp"]),
    strip_include_prefix = "include",
    deps = [":tflite"],
)

# From float models to integer ones: <npuc/quantize.hpp>.
cc_library(
    name = "quantize",
    hdrs = ["include/npuc/quantize.hpp"] + glob(["include/npuc/quantize/*.hpp"]),
    strip_include_prefix = "include",
    deps = [
        ":real",
        ":tflite",
        ":verify",
        "//passes",
    ],
)

# The whole library: <npuc/toolchain.hpp>.
cc_library(
    name = "npuc",
    hdrs = ["include/npuc/toolchain.hpp"],
    strip_include_prefix = "include",
    deps = [
        ":tflite",
        ":tosa",
        "//targets/ethosu",
    ],
)

# The command's files: whole-file input and output, NumPy arrays and Vela's .ini files.
CLI_IO = [
    "include/npuc/cli/files.hpp",
    "include/npuc/cli/npy.hpp",
    "include/npuc/cli/npz.hpp",
    "include/npuc/cli/vela_ini.hpp",
]

cc_library(
    name = "cli/io",
    hdrs = CLI_IO,
    strip_include_prefix = "include",
    deps = [
        ":base",
        "//bazel:minizip",
        "//targets/ethosu:systems",
    ],
)

# What a target implements to be verified, simulated and measured.
DEVICE = [
    "include/npuc/verify/device.hpp",
    "include/npuc/verify/stream_figures.hpp",
]

# Comparing, simulating and measuring compiled models: <npuc/verify.hpp>.
cc_library(
    name = "verify",
    hdrs = ["include/npuc/verify.hpp"] + glob(
        ["include/npuc/verify/*.hpp"],
        exclude = DEVICE,
    ),
    strip_include_prefix = "include",
    deps = [
        ":framework",
        ":verify/device",
        "//targets/ethosu:device",
    ],
)

cc_library(
    name = "verify/device",
    hdrs = DEVICE,
    strip_include_prefix = "include",
    deps = [":base"],
)

cc_library(
    name = "conformance/random",
    hdrs = [
        "include/npuc/conformance/dice.hpp",
        "include/npuc/conformance/random_graph.hpp",
    ],
    strip_include_prefix = "include",
    deps = [":ops"],
)

# What any toolchain must pass: <npuc/conformance/suite.hpp>.
cc_library(
    name = "conformance",
    hdrs = [
        "include/npuc/conformance/report.hpp",
        "include/npuc/conformance/suite.hpp",
    ],
    strip_include_prefix = "include",
    deps = [
        ":conformance/random",
        ":tflite",
        ":verify",
        "//passes",
    ],
)

# What the units of //tools/units have compiled. Depend on those.
cc_library(
    name = "prebuilt/headers",
    hdrs = glob(["include/npuc/prebuilt/*"]),
    strip_include_prefix = "include",
)

# The command: <npuc/cli.hpp>.
cc_library(
    name = "cli",
    hdrs = ["include/npuc/cli.hpp"] + glob(
        ["include/npuc/cli/*.hpp"],
        exclude = CLI_IO,
    ),
    strip_include_prefix = "include",
    deps = [
        ":cli/io",
        ":conformance",
        ":quantize",
        ":verify",
        "//bazel:cli11",
        "//passes",
        "//targets/ethosu",
        "//targets/ethosu/isa",
    ],
)
