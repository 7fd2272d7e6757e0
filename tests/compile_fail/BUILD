load("//bazel:compile_fail.bzl", "compile_fail_test")

# Each file, and what its one error must say.
MISTAKES = {
    "duplicate_operator_name": "operator_has_the_name_of_another<twin>",
    "malformed_constraint": "constraint_lacks_text_or_holds_for<silent, npuc::nn::rescale>",
    "malformed_pass": "pass_lacks_a_name_a_contract_or_run<nameless>",
    "missing_anchor": "anchor_is_not_in_the_list<toy::pack>",
    "missing_trait": "target_lacks_a_trait<target, npuc::trait::config>",
    "supported_without_rule": "supported_op_has_no_lowering_rule<npuc::nn::softmax>",
    "unlowerable_emit": "rule_emits_an_op_that_the_target_cannot_lower<lower_by_table, npuc::nn::table>",
    "wrong_pass_order": "pass_needs_a_property_that_does_not_hold_here<toy::pack, toy::sorted>",
}

[compile_fail_test(
    name = name,
    src = name + ".cpp",
    message = message,
    deps = ["//tests/support:toy"],
) for name, message in MISTAKES.items()]
