"""Macros for npuc's own targets."""

load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

# .bazelrc gives the reason.
_FALSE_WARNINGS = ["-Wno-uninitialized", "-Wno-maybe-uninitialized", "-Wno-unknown-warning-option"]

def npuc_headers(name, **kwargs):
    """Headers that users include as <npuc/PATH>, with PATH counted from the repository's root."""
    cc_library(name = name, strip_include_prefix = "/", include_prefix = "npuc", **kwargs)

def npuc_units(name, copts = [], **kwargs):
    """Sources that other workspaces build too, where npuc's .bazelrc does not apply."""
    cc_library(name = name, copts = ["-std=c++20"] + _FALSE_WARNINGS + copts, **kwargs)

def npuc_test(name, srcs, deps = [], copts = ["-O0"], **kwargs):
    """A doctest binary. Test code is not optimised, which halves its build; the units that it links are.

    Args:
      name: Of the test.
      srcs: Its .cpp files become one translation unit, since nearly all the time goes on the headers that they share.
      deps: As for cc_test.
      copts: Likewise.
      **kwargs: Likewise.
    """
    sources = [each for each in srcs if each.endswith(".cpp")]
    if len(sources) > 1:
        native.genrule(
            name = name + "_joined",
            outs = [name + "_joined.cpp"],
            cmd = "printf '#include \"{}/%s\"\\n' {} >$@".format(native.package_name(), " ".join(sources)),
        )
        cc_library(name = name + "_sources", textual_hdrs = sources)
        srcs = [name + "_joined.cpp"] + [each for each in srcs if each not in sources]
        deps = deps + [name + "_sources"]
    cc_test(name = name, srcs = srcs, copts = copts, deps = deps + ["//tests:main"], linkstatic = True, **kwargs)
