load("//bazel:compile_fail.bzl", "compile_fail_test")

# Each case of toolchains.cpp, and what its one error must say.
MISTAKES = {
    "broken_property": "pass_needs_a_property_that_does_not_hold_here<toy::pack, toy::sorted>",
    "duplicate_operator_name": "operator_has_the_name_of_another<duplicate_operator_name::twin>",
    "duplicate_pass_name": "pass_has_the_name_of_another<duplicate_pass_name::twin>",
    "duplicate_target_name": "target_has_the_name_of_another<duplicate_target_name::twin>",
    "malformed_constraint": "constraint_lacks_text_or_holds_for<malformed_constraint::silent, npuc::nn::rescale>",
    "malformed_pass": "pass_lacks_a_name_a_contract_or_run<malformed_pass::nameless>",
    "malformed_policy": "target_lacks_a_trait<malformed_policy::target, npuc::trait::unrolling>",
    "malformed_property": "property_lacks_verify<malformed_property::unchecked>",
    "malformed_rule": "rule_lacks_a_name_root_emits_or_rewrite<malformed_rule::rootless>",
    "missing_anchor": "anchor_is_not_in_the_list<toy::pack>",
    "missing_trait": "target_lacks_a_trait<missing_trait::target, npuc::trait::config>",
    "mistyped_builtin": "tflite_has_no_such_builtin_as_that_of<mistyped_builtin::op>",
    "no_code": "operator_lacks_builtin_or_custom<no_code::op>",
    "no_device": "target_lacks_a_trait<sound::target, npuc::trait::device>",
    "no_front_end": "toolchain_lacks_a_front_end_or_targets<no_front_end::headless<",
    "no_legalize": "operator_lacks_a_name_ports_constraints_emits_or_legalize<no_legalize::op>",
    "no_lowering": "rule_emits_an_op_that_the_target_cannot_lower<no_lowering::op, toy::step>",
    "no_read": "operator_with_attributes_lacks_read<no_read::op>",
    "no_target": "toolchain_lacks_a_front_end_or_targets<toy::toolchain<",
    "supported_without_rule": "supported_op_has_no_lowering_rule<npuc::nn::softmax>",
    "unlowerable_emit": "rule_emits_an_op_that_the_target_cannot_lower<unlowerable_emit::lower_by_table, npuc::nn::table>",
    "unreadable_in_front_end": "operator_lacks_builtin_or_custom<toy::identity>",
    "unreflected_members": "operator_with_members_lacks_npuc_attributes<unreflected_members::wide_step>",
    "wrong_pass_order": "pass_needs_a_property_that_does_not_hold_here<toy::pack, toy::sorted>",
}

[compile_fail_test(
    name = name,
    src = "toolchains.cpp",
    message = message,
    deps = [
        "//:tflite",
        "//:verify",
        "//tests/support:toy",
    ],
) for name, message in MISTAKES.items()]

compile_fail_test(
    name = "impossible_variant",
    src = "variants.cpp",
    message = "impossible_variant<dividing_u55, npuc::ethosu::abilities_are_those_of_the_family>",
    deps = [
        "//targets/ethosu",
        "//tests/support:toy",
    ],
)

compile_fail_test(
    name = "bad_hal_policy",
    src = "bad_hal_policy.cpp",
    message = "hal_policy_lacks_or_mistypes<my_hal, npuc::nnapi::hal_member::dimensions>",
    deps = ["//:nnapi"],
)
