filegroup(
    name = "models",
    testonly = True,
    srcs = glob([
        "**/*.io",
        "**/*.npz",
        "**/*.tflite",
        "**/*.trace",
    ]),
    visibility = ["//visibility:public"],
)
