filegroup(
    name = "models",
    testonly = True,
    srcs = glob([
        "**/*.io",
        "**/*.tflite",
    ]),
    visibility = ["//visibility:public"],
)
