"""A test that misuse of the library gives one short compile error that names the offender."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain")

_CHECK = r"""
want=$1 max_lines=$2 max_bytes=$3 test=$4
shift 4
export LC_ALL=C
reject() { printf '%s\n%s\n' "$log" "$1"; exit 1; }

log=$("$@" 2>&1) && reject "compiled, but must not"
errors=$(grep -c 'error: ' <<<"$log")
[ "$errors" = 1 ] || reject "$errors errors, not one"
grep 'error: ' <<<"$log" | grep -qF -- "$want" || reject "the error does not say: $want"
lines=$(wc -l <<<"$log")
[ "$lines" -le "$max_lines" ] || reject "the log has $lines lines, more than $max_lines"
[ "${#log}" -le "$max_bytes" ] || reject "the log has ${#log} bytes, more than $max_bytes"
echo '#!/bin/sh' >"$test"
"""

def _compile_fail_test(ctx):
    toolchain = find_cc_toolchain(ctx)
    headers = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]).compilation_context
    compiler = cc_common.get_tool_for_action(
        feature_configuration = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain),
        action_name = "c++-compile",
    )
    args = ctx.actions.args()
    args.add_all([ctx.attr.message, str(ctx.attr.max_lines), str(ctx.attr.max_bytes), ctx.outputs.executable])
    args.add_all([compiler, "-fsyntax-only", "-DNPUC_MUST_FAIL=" + ctx.label.name, ctx.file.src] + ctx.fragments.cpp.cxxopts)
    args.add_all(headers.defines, format_each = "-D%s")
    args.add_all(headers.includes, format_each = "-I%s")
    args.add_all(headers.quote_includes, before_each = "-iquote")
    args.add_all(headers.system_includes, before_each = "-isystem")
    ctx.actions.run_shell(
        command = _CHECK,
        arguments = [args],
        inputs = depset([ctx.file.src], transitive = [headers.headers, toolchain.all_files]),
        outputs = [ctx.outputs.executable],
        mnemonic = "CompileFail",
        use_default_shell_env = True,
    )

compile_fail_test = rule(
    _compile_fail_test,
    doc = "`src` must give that one error under -DNPUC_MUST_FAIL=NAME. Otherwise the test fails to build.",
    test = True,
    fragments = ["cpp"],
    toolchains = ["@bazel_tools//tools/cpp:toolchain_type"],
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "max_bytes": attr.int(default = 4000, doc = "The most that the compiler may print."),
        "max_lines": attr.int(default = 25, doc = "The same, in lines."),
        "message": attr.string(mandatory = True, doc = "Text that the line of the only error must hold."),
        "src": attr.label(allow_single_file = True, mandatory = True),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
)
