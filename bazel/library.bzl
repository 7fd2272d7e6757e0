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

def npuc_test(name, deps = [], copts = ["-O0"], **kwargs):
    """A doctest binary. Test code is not optimised, which halves its build; the units that it links are."""
    cc_test(name = name, copts = copts, deps = deps + ["//tests:main"], linkstatic = True, **kwargs)
