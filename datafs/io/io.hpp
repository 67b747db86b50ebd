// Files in and out. The extension chooses the format; docs/format.md describes each.
#pragma once

#include <filesystem>
#include <optional>

#include "datafs/table/table.hpp"

namespace datafs {

struct SaveOptions {
  /// Deflates the members of a zip, which then cannot be mapped.
  bool compress = false;
  /// Drops nodes. Metadata `hidden` alone never does, except from a table's text.
  Filter keep;
  /// In CSV, puts `'` before text that a spreadsheet would run as a formula. `load` takes it off again.
  bool guard_formulas = true;
};

/// Settles what the content of delimited text leaves open. Whatever is unset is found from the content.
struct TextOptions {
  /// `' '` stands for any run of spaces and tabs.
  std::optional<char> separator;
  /// `'.'` or `','`. The other one may group thousands.
  std::optional<char> decimal;
  std::optional<bool> header;
  /// Lines above the table.
  std::size_t skip = 0;
  /// As iconv names it.
  std::string encoding;
  /// Rows may leave out their last fields, which are then missing.
  bool ragged = false;
  /// Every field is text, and none is missing.
  bool all_text = false;
  /// Whether to undo `SaveOptions::guard_formulas`.
  bool guard_formulas = true;
  /// If not 0, reading may stop anywhere after so many rows. Names and types are then those of what was read.
  std::size_t first_rows = 0;
};

/// Says whether a column, by its name, will be used.
using ColumnFilter = std::function<bool(const std::string& name)>;

struct LoadOptions {
  /// Whether large values stay in their file, where they change if it is overwritten in place. Unset, only those do
  /// that do not fit in memory.
  std::optional<bool> map;
  TextOptions text;
  /// Hears of what was dropped or assumed. By default it goes to stderr.
  std::function<void(const std::string&)> warn;
};

/// Writes `dir` as it is at one instant, while others go on writing to it. `path` is replaced all at once or not at
/// all. Without a data extension it is a folder, which must be new or empty.
void save(const Dir& dir, const std::filesystem::path& path, const SaveOptions& options = {});
void save(Pinned node, const std::filesystem::path& path, const SaveOptions& options = {});
void save(const Table& table, const std::filesystem::path& path, const SaveOptions& options = {});

/// Opens a folder or a data file, or a path that goes on inside one, such as `run.zip/log`. Directories are listed
/// and values read, and checked, when they are first used. A single value becomes the store's only child.
Store load(const std::filesystem::path& path, const LoadOptions& options = {});
/// The same as a pinned node, which keeps nothing that is read through it.
Pinned load_pinned(const std::filesystem::path& path, const LoadOptions& options = {});

}  // namespace datafs
