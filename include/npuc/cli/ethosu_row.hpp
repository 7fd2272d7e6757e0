// The command serves any NPU, but Vela's settings and formats describe only an Ethos-U.
#pragma once

#include <npuc/targets/ethosu/variants.hpp>
#include <npuc/verify/toolkit.hpp>

#include <any>

namespace npuc::cli {

/// Null for any other NPU.
inline ethosu::npu_config const* find_ethosu_row(accelerator const& npu) {
  auto const* const row = std::any_cast<ethosu::npu_config const*>(&npu.target.config);
  return row != nullptr ? *row : nullptr;
}

/// Refuses any other NPU.
inline ethosu::npu_config const& require_ethosu(accelerator const& npu) {
  ethosu::npu_config const* const row = find_ethosu_row(npu);
  if (row == nullptr) refuse("{} is not an Ethos-U; leave out the flags that describe one", npu.target.name);
  return *row;
}

}  // namespace npuc::cli
