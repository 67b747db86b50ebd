// The parameters that the rows of a `Log` were made with. docs/format.md gives the record's form.
//
// The record has each parameter's first value and its changes, and never refers to the parameter itself. So it stays
// true whatever is done to that while no `Log` is open.
#pragma once

#include <atomic>
#include <map>

#include "datafs/store/dir.hpp"

namespace datafs::detail {

/// The metadata of the lowest level that has the first values, by their paths from the log's directory.
inline constexpr std::string_view first_parameters_key = "datafs.parameters";
/// The hidden directory beside the levels that has a table for each parameter that has changed.
inline constexpr std::string_view parameter_changes_name = "datafs.parameters";

/// Where a log stands, just before it adds a row.
struct LogPosition {
  bool is_start() const;

  std::vector<std::int64_t> step;
  std::vector<std::int64_t> rows;  // that each level has
  std::int64_t begun = 0;          // how many of the outer levels have rows below their open one
};

/// The table of one parameter's changes. Each has a value, and the `LogPosition` from which it holds.
struct ParameterChanges {
  /// Throws if it is no such table.
  explicit ParameterChanges(Pinned table);
  std::size_t size() const { return values.rows(); }
  std::span<const std::int64_t> step(std::size_t i) const { return {&steps[i * steps.cell_size()], steps.cell_size()}; }
  std::span<const std::int64_t> rows(std::size_t i) const { return {&sizes[i * sizes.cell_size()], sizes.cell_size()}; }

  Array values;
  View<std::int64_t> steps, sizes, begun;
};

/// The path of the parameter whose changes a table has.
std::string parameter_of_changes(const Meta& table);
/// One of the first values, as a scalar.
Array first_value_of(const Meta& stored);
/// Whether two scalars are the same, whatever their types.
bool are_same_setting(const Array& a, const Array& b);

/// Keeps the record of one log. Callers hold that log's mutex.
class ParameterRecord {
 public:
  ParameterRecord(const Dir& log, std::string lowest_level, bool has_rows);
  /// After a resume, before the program can change them: takes the parameters for those of a log that has no record.
  static void inherit(const Dir& log);

  /// Whether anything has happened to a parameter since `catch_up`.
  bool may_be_behind() const noexcept { return rings_->load(std::memory_order_relaxed) != rings_seen_; }
  /// Records that the rows from `here` on have the parameters as they are now.
  void catch_up(const LogPosition& here);
  /// Takes back the changes from `here` on.
  void rewind(const LogPosition& here);

 private:
  static constexpr std::uint64_t never = UINT64_MAX;

  struct Setting {
    Array first, latest;
    std::optional<Dir> changes;
  };

  void read();
  void write_first_values();
  void add_change(const std::string& path, Setting& setting, const Array& value, const LogPosition& here);
  /// Drops the last changes for as long as `is_dropped(their rows, here.rows)`.
  template <class Order>
  void take_back(Setting& setting, const LogPosition& here, Order is_dropped);

  Dir log_;
  std::string lowest_level_;
  std::map<std::string, Setting> settings_;  // by path
  bool lacks_first_values_ = false;          // whether the metadata is behind `settings_`
  const std::atomic<std::uint64_t>* rings_;
  std::uint64_t rings_seen_ = never;
};

}  // namespace datafs::detail
