"""Repositories for Debian's Bazel, all made from installed packages, so that a build downloads nothing."""

def _rules_cc(ctx):
    if ctx.execute(["cp", "-rL", "/usr/share/bazel/rules/cc/.", "."]).return_code:
        fail("rules_cc is missing: apt-get install bazel-rules-cc")

    # Debian's rules_cc loads a symbol that Debian's Bazel lacks.
    for path in ["cc/private/rules_impl/compiler_flag.bzl", "cc/private/rules_impl/cc_flags_supplier.bzl"]:
        text = ctx.read(path).replace(', "use_cpp_toolchain"', "")
        ctx.file(path, text.replace("use_cpp_toolchain()", '["@bazel_tools//tools/cpp:toolchain_type"]'))

def _no_coverage(ctx):
    # Every test rule would otherwise download the coverage tools.
    names = ["coverage_report_generator", "lcov_merger"]
    ctx.file("BUILD", "\n".join(['filegroup(name = "%s", visibility = ["//visibility:public"])' % n for n in names]))

debian_rules_cc = repository_rule(_rules_cc, local = True)
no_coverage_tools = repository_rule(_no_coverage)

# buildifier: disable=unnamed-macro
def debian_repositories():
    """Declares what a WORKSPACE needs to build npuc offline."""
    debian_rules_cc(name = "rules_cc")
    no_coverage_tools(name = "remote_coverage_tools")
    native.local_repository(name = "rules_java", path = "/usr/share/bazel/rules/java")
