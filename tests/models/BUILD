filegroup(
    name = "models",
    testonly = True,
    srcs = glob([
        "**/*.io",
        "**/*.tflite",
        "**/*.trace",
    ]),
    visibility = ["//visibility:public"],
)
