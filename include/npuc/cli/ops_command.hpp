// `npuc ops`
#pragma once

#include <npuc/cli/operator_list.hpp>
#include <npuc/cli/request.hpp>

#include <ostream>

namespace npuc::cli::detail {

inline void run_ops(toolkit const& tools, request const& asked, std::ostream& out) {
  std::span<accelerator const> npus = tools.accelerators;
  if (!asked.accelerator.empty()) npus = {&tools.named(asked.accelerator), 1};
  out << operator_list(tools, npus, asked.markdown);
}

}  // namespace npuc::cli::detail
