load("@rules_cc//cc:defs.bzl", "cc_binary")

config_setting(
    name = "dynamic",
    define_values = {"npuc_link": "dynamic"},
)

# Linked statically, since loading the C++ library would take longer than compiling a small model.
cc_binary(
    name = "npuc",
    srcs = ["npuc.cpp"],
    copts = ["-std=c++20"],
    linkopts = select({
        ":dynamic": [],
        "//conditions:default": [
            "-static",
            # Otherwise a static program's first exception sorts all its unwind tables, which takes milliseconds.
            "-Wl,--eh-frame-hdr,--wrap=__register_frame_info,--wrap=__deregister_frame_info",
            "-Wl,--defsym=__wrap___register_frame_info=0,--defsym=__wrap___deregister_frame_info=0",  # for lld
        ],
    }),
    visibility = ["//visibility:public"],
    deps = ["//tools/units:command"],
)
