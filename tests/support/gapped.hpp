#pragma once

#include "datafs/store/dir.hpp"

/// Too many missing rows for format version 1. The released fixtures hold exactly this, so it must never change.
inline void fill_gapped(const datafs::Dir& top) {
  for (int row = 0; row < 13000; ++row) {
    datafs::Row cells = {{"rarely_missing", row % 2 == 0}};
    if (row % 3 != 0) cells.emplace_back("often_missing", static_cast<std::int8_t>(row % 5));
    if (row == 70) cells.erase(cells.begin());
    top.append_row(cells);
  }
}
