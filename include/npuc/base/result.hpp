// Failure. Inside the library a refusal unwinds as an exception; every entry point hands it back as a value.
#pragma once

#include <npuc/base/text.hpp>

#include <boost/outcome/basic_result.hpp>
#include <boost/outcome/policy/terminate.hpp>

#include <exception>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace npuc {

/// One line that names the operator or setting, the rule, the value found and the remedy.
struct error {
  std::string message;
};

inline constexpr std::string_view bug_prefix = "internal error, please report it: ";

/// Whether the compiler is at fault, and not its input.
inline bool is_bug(error const& failure) { return failure.message.find(bug_prefix) != std::string::npos; }

template <class T> using result = boost::outcome_v2::basic_result<T, error, boost::outcome_v2::policy::terminate>;

/// What `refuse` throws: the input is at fault, not npuc.
struct refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Args> [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw refusal(fmt::format(format, std::forward<Args>(args)...));
}

/// What `report_bug` and `ensure` throw.
struct broken_invariant : std::logic_error {
  broken_invariant(std::string_view broken, std::source_location where)
      : std::logic_error(fmt::format("{} ({}:{})", broken, where.file_name(), where.line())), expectation(broken) {}
  std::string expectation;
};

[[noreturn]] inline void report_bug(std::string_view broken,
                                    std::source_location where = std::source_location::current()) {
  throw broken_invariant(broken, where);
}

/// For npuc's own invariants only. A bad input is refused instead.
inline void ensure(bool holds, std::string_view expectation,
                   std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]]
    report_bug(expectation, where);
}

/// Runs `work`, and returns what it returns or why it stopped.
template <class Work> auto attempt(Work&& work) -> result<std::invoke_result_t<Work>> {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Work>>) {
      std::forward<Work>(work)();
      return boost::outcome_v2::success();
    } else {
      return std::forward<Work>(work)();
    }
  } catch (refusal const& reason) {
    return error{reason.what()};
  } catch (std::bad_alloc const&) {
    return error{"out of memory"};
  } catch (std::exception const& bug) {
    return error{fmt::format("{}{}", bug_prefix, bug.what())};
  }
}

/// The inverse of `attempt`, for library code that calls an entry point.
template <class T> T value_or_refuse(result<T> outcome) {
  if (!outcome) throw refusal(outcome.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(outcome).value();
}

}  // namespace npuc
