// The metadata by which a rank's file says how it joins the others. docs/format.md has the rules.
#pragma once

#include "datafs/log/detail/carried.hpp"
#include "datafs/store/pinned.hpp"

namespace datafs::detail {

inline constexpr std::string_view job_checkpoint_key = "datafs.checkpoint";
inline constexpr std::string_view block_key = "datafs.block";
inline constexpr std::string_view series_key = "datafs.series";
inline constexpr std::string_view version_key = "datafs.version";

/// The serial number of the last checkpoint before this instant of a rank's file, or 0.
inline std::uint64_t checkpoint_serial(const Pinned& top) {
  const Meta& serial = top.meta()[job_checkpoint_key];
  return serial.is_null() ? 0 : serial.as<std::uint64_t>();
}

}  // namespace datafs::detail
