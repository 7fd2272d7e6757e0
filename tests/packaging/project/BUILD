load("@npuc//bazel:defs.bzl", "npuc_cc_model", "npuc_model", "npuc_verify_test")
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

npuc_cc_model(
    name = "lstm",
    src = "lstm.tflite",
    accelerator_config = "ethos-u55-128",
    configs = ["board.ini"],
    memory_mode = "Board",
)

cc_binary(
    name = "firmware",
    srcs = ["main.cc"],
    deps = [":lstm"],
)

npuc_verify_test(
    name = "lstm_test",
    model = ":lstm.model",
)

npuc_model(
    name = "small",
    src = "lstm.tflite",
    accelerator_config = "ethos-u85-256",
    flags = ["--optimise=Size"],
)

npuc_verify_test(
    name = "small_test",
    flags = ["--invocations=5"],
    model = ":small",
)

npuc_model(
    name = "real",
    src = "float_model.tflite",
    activations = "int16",
    calibration = ["samples.npy"],
)

npuc_verify_test(
    name = "real_test",
    model = ":real",
)

# other.tflite has other weights, so this must fail.
npuc_verify_test(
    name = "wrong_test",
    model = ":small",
    original = "other.tflite",
    tags = ["manual"],
)

# Shows that the headers serve another workspace. It is not linked, which would compile the units again.
cc_library(
    name = "own_command",
    srcs = ["own_command.cc"],
    copts = ["-std=c++20"],
    tags = ["manual"],
    deps = ["@npuc//tools/units:command"],
)
