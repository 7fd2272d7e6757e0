// A HAL policy names a driver's own model, operation and operand types, and says how to read them. So npuc needs no
// Android header, and the driver copies nothing. `hal_1_3`, in model.hpp, is one to follow.
//
// Codes may be integers or the driver's own enumerations, with NNAPI's numbers. Lists may be any sized ranges with
// random access.
#pragma once

#include <npuc/framework/checks.hpp>
#include <npuc/nnapi/codes.hpp>

#include <concepts>
#include <ranges>
#include <type_traits>

namespace npuc::nnapi {

/// Never defined: its name is the error message.
template <class Hal, class Member> struct hal_policy_lacks_or_mistypes;

template <class Range, class Item>
concept list_of = std::ranges::random_access_range<Range> && std::ranges::sized_range<Range> &&
                  std::convertible_to<std::ranges::range_reference_t<Range>, Item const&>;

template <class T>
concept android_code = std::integral<std::remove_cvref_t<T>> || std::is_enum_v<std::remove_cvref_t<T>>;

/// What a policy declares. The names stand in `hal_policy_lacks_or_mistypes`.
namespace hal_member {

#define NPUC_MEMBER(member_name, ...)                                                                                  \
  struct member_name {                                                                                                 \
    template <class Hal> static constexpr bool is_in = __VA_ARGS__;                                                    \
  }
/// A function of one of the policy's types, and the concept of its result.
#define NPUC_READER(member_name, subject, ...)                                                                         \
  NPUC_MEMBER(                                                                                                         \
      member_name, requires(typename Hal::subject const& of) {                                                         \
        { Hal::member_name(of) } -> __VA_ARGS__;                                                                       \
      })

NPUC_MEMBER(version, requires { typename std::integral_constant<hal_version, Hal::version>; });
NPUC_MEMBER(model, requires { typename Hal::model; });
NPUC_MEMBER(operation, requires { typename Hal::operation; });
NPUC_MEMBER(operand, requires { typename Hal::operand; });

NPUC_READER(operands, model, list_of<typename Hal::operand>);
NPUC_READER(operations, model, list_of<typename Hal::operation>);
NPUC_READER(model_inputs, model, list_of<std::uint32_t>);
NPUC_READER(model_outputs, model, list_of<std::uint32_t>);

NPUC_READER(operation_type, operation, android_code);
NPUC_READER(inputs, operation, list_of<std::uint32_t>);
NPUC_READER(outputs, operation, list_of<std::uint32_t>);

NPUC_READER(operand_type, operand, android_code);
NPUC_READER(lifetime, operand, android_code);
NPUC_READER(dimensions, operand, list_of<std::uint32_t>);
NPUC_READER(scale, operand, std::convertible_to<float>);
NPUC_READER(zero_point, operand, std::convertible_to<std::int32_t>);
NPUC_MEMBER(
    data, requires(typename Hal::model const& in, typename Hal::operand const& of) {
      { Hal::data(in, of) } -> std::convertible_to<byte_view>;
      requires std::ranges::borrowed_range<decltype(Hal::data(in, of))>;
    });

NPUC_READER(channel_scales, operand, list_of<float>);
NPUC_READER(channel_axis, operand, std::convertible_to<std::uint32_t>);
#undef NPUC_READER
#undef NPUC_MEMBER

using of_any_hal = list<version, model, operation, operand, operands, operations, model_inputs, model_outputs,
                        operation_type, inputs, outputs, operand_type, lifetime, dimensions, scale, zero_point, data>;
using from_hal_1_2 = list<channel_scales, channel_axis>;

}  // namespace hal_member

template <class Hal>
concept is_from_hal_1_2 = Hal::version >= hal_version::v1_2;

namespace detail {

template <class Hal, class... Members>
auto check_policy(list<Members...>) -> std::type_identity<npuc::detail::first_mistake<
    npuc::detail::unless<Members::template is_in<Hal>, hal_policy_lacks_or_mistypes<Hal, Members>>...>>;

template <class Hal>
using members_of =
    flatten<list<hal_member::of_any_hal, std::conditional_t<is_from_hal_1_2<Hal>, hal_member::from_hal_1_2, list<>>>>;

}  // namespace detail

/// `ok`, or the first mistake.
template <class Hal>
using verdict_on_policy = typename decltype(detail::check_policy<Hal>(detail::members_of<Hal>{}))::type;

template <class Hal>
concept hal_policy = std::same_as<verdict_on_policy<Hal>, ok>;

}  // namespace npuc::nnapi
