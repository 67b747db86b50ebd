#pragma once

#include "datafs/io/autosave.hpp"

/// Adds rows to a table with a large value of each kind. Row i depends on i alone.
inline void add_large_rows(const datafs::Dir& table, std::size_t count) {
  constexpr std::size_t width = 16;
  const std::size_t first = table.exists("n") ? table.status("n").shape.front() : 0;
  std::vector<std::int64_t> numbers;
  std::vector<std::string> texts;
  std::vector<datafs::RowRange> gaps;
  for (std::size_t i = 0; i < count; ++i) {
    const bool is_missing = (first + i) % 5 == 0;
    numbers.insert(numbers.end(), width, is_missing ? 0 : static_cast<std::int64_t>(first + i));
    texts.emplace_back(100 + (first + i) % 50, static_cast<char>('a' + (first + i) % 26));
    if (is_missing) gaps.push_back({i, i + 1});
  }
  table.append_rows({{"n", datafs::Array(numbers).reshaped({count, width}).with_missing(gaps)}, {"text", texts}});
}

/// The run in tests/fixtures/v3, up to its checkpoint or to its end.
inline void fill_long_run(const datafs::Dir& store, const std::function<void()>& checkpoint, bool stops_there = false) {
  store.set("zeros", std::vector<std::uint8_t>(1100000));
  store.set_all({{"state/step", 1}, {"state/gone", "soon"}});
  store.append("log", 1.5);
  checkpoint();
  if (stops_there) return;
  store.series<std::uint8_t>("zeros").append_missing(3);
  store.set("state/step", 2);
  store.remove("state/gone");
  store.append("log", 2.5);
  store.set_meta("log", "unit", "K");
}
