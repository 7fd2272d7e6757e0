filegroup(
    name = "models",
    testonly = True,
    srcs = glob([
        "**/*.io",
        "**/*.npz",
        "**/*.tflite",
        "**/*.tosa",
        "**/*.trace",
    ]),
    visibility = ["//visibility:public"],
)
