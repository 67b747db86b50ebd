#pragma once

#include <cstddef>

#include "datafs/base/cxx20.hpp"

/// The limits that docs/format.md states. Past one comes `Errc::too_large`, or `Errc::bad_name` for a name.
namespace datafs::limits {

inline constexpr std::size_t name_bytes = 240;
inline constexpr std::size_t depth = 128;
inline constexpr std::size_t rank = 32;
inline constexpr std::size_t meta_depth = 64;
inline constexpr std::size_t meta_bytes = std::size_t{16} << 20;
inline constexpr std::size_t npy_header_bytes = std::size_t{1} << 20;
inline constexpr std::size_t archive_nesting = 8;
inline constexpr std::size_t inflation_ratio = 1100;
/// A file in another compression than zip's may unpack to so much, whatever that ratio.
inline constexpr std::size_t unpacked_bytes = std::size_t{256} << 20;
/// The rows or columns of a value without elements, where it is shown as a table.
inline constexpr std::size_t hollow_extent = std::size_t{1} << 20;
/// The cells of a table whose text has names that come and go: so many, or so many for each byte of the text.
inline constexpr std::size_t sparse_cells = std::size_t{1} << 24;
inline constexpr std::size_t sparse_cells_per_byte = 16;

}  // namespace datafs::limits
