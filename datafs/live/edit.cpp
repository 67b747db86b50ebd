#include "datafs/live/edit.hpp"

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/live/log_table.hpp"
#include "datafs/live/overlap.hpp"

namespace datafs::detail {
namespace {

bool is_series(const Pinned& value) { return !value.outline().shape.empty(); }

bool has_rows_like(const Pinned& value, const Array& written) {
  return is_series(value) && !written.is_scalar() && written.cell() == value.outline().cell();
}

// A log's rows can only have been appended.
bool is_in_log(const Dir& dir, const Path& value) {
  const std::vector<std::string> names = (dir.path() / value).parent_path().names();
  Path above = "/";
  for (const std::string& name : names) {
    if (std::ranges::count(dir.meta(above)["log"]["levels"].list(), Meta(name)) != 0) return true;
    above /= name;
  }
  return false;
}

bool are_missing_from(const Array& column, std::size_t first) {
  for (std::size_t row = first; row < column.rows(); ++row) {
    if (!shows_nothing(column, row)) return false;
  }
  return true;
}

bool changes_length(const RowReplacement& replacement) {
  return replacement.elements.rows() != std::min(replacement.rows, replacement.before.outline().rows());
}

// What is known of a write, to tell which version it is an edit of. That is the shortest that fits, so a wrong choice
// keeps rows and loses none.
struct Evidence {
  std::size_t rows = 0;  // that were written
  Overlap overlap;
  Versions versions;
  bool is_log = false;

  // The version that ends where the written rows do.
  std::optional<std::size_t> by_its_end() const {
    const std::size_t end = overlap.end + overlap.trailing;
    if (!versions.has(end)) return std::nullopt;
    const bool is_all_new = 2 * overlap.trailing > rows;
    if (is_all_new) return end == rows ? std::optional(end) : std::nullopt;
    const bool may_be_in_place = end != rows && versions.has(rows) && !overlap.is_sure;
    const bool may_be_cut = overlap.is_unchanged && versions.lengths().back() > end;
    if (may_be_in_place || may_be_cut) return std::nullopt;
    for (std::size_t shorter = overlap.end; shorter < end; ++shorter) {
      if (versions.has(shorter)) return std::nullopt;  // the trailing rows may have been added to that one
    }
    return end;
  }

  // The only one of `lengths` that has all the rows which were written back.
  std::optional<std::size_t> only_fit(std::vector<std::size_t> lengths) const {
    if (lengths.size() == 1 && lengths.front() == rows) return rows;
    std::erase_if(lengths, [&](std::size_t length) { return length < overlap.end && length != rows; });
    return lengths.size() == 1 ? std::optional(lengths.front()) : std::nullopt;
  }

  std::optional<std::size_t> version() const {
    const std::vector<std::size_t> own = versions.lengths(requester);
    const bool is_unrelated = overlap.end == 0;
    if (is_unrelated && is_log && versions.was_replaced && own.empty()) return std::nullopt;
    if (const auto found = by_its_end()) return found;
    if (const auto found = only_fit(versions.lengths()); found && versions.forgotten_below <= overlap.end) return found;
    if (const auto found = only_fit(own)) return found;
    if (is_unrelated && !is_log) return versions.lengths().back();
    return std::nullopt;
  }
};

}  // namespace

TableEdit::TableEdit(SeenVersions& seen, Dir dir, std::vector<Column> columns, std::size_t rows,
                     std::optional<std::size_t> version)
    : seen_(seen), dir_(std::move(dir)), columns_(std::move(columns)), rows_(rows), version_(version) {
  if (!version_) version_ = find_version();
}

std::optional<std::size_t> TableEdit::find_version() const {
  const Column* longest = nullptr;
  const auto rank = [&](const Column& column) {
    return std::pair(!seen_.of(column.before).known.empty(), column.before.outline().rows());
  };
  std::vector<ColumnPair> pairs;
  for (const Column& column : columns_) {
    if (!is_series(column.before)) continue;
    if (longest == nullptr || rank(column) > rank(*longest)) longest = &column;
    if (column.written && has_rows_like(column.before, *column.written))
      pairs.push_back({column.before.elements(), *column.written});
  }
  if (longest == nullptr) return std::nullopt;
  const std::size_t stored = longest->before.outline().rows();
  Evidence evidence{.rows = rows_, .versions = seen_.of(longest->before), .is_log = is_in_log(dir_, longest->path)};
  const Versions& versions = evidence.versions;
  const bool has_one_version = versions.lengths() == std::vector{stored} && versions.forgotten_below == 0;
  if (stored == 0 || (has_one_version && !(evidence.is_log && versions.was_replaced))) return stored;

  evidence.overlap = find_overlap(pairs, rows_);
  if (!versions.known.empty()) {
    if (const std::optional<std::size_t> version = evidence.version()) return version;
    fail(std::errc::invalid_argument,
         "it has changed between several readings, so it is not clear whether rows after its first {} are meant to go; "
         "read and write its text with one run of a program, such as sed -i or an editor",
         evidence.overlap.end);
  }
  if (versions.was_replaced && (evidence.is_log || (rows_ < stored && evidence.overlap.end != 0)))
    fail(std::errc::invalid_argument, "the program has replaced its rows since it was read; read it again");
  if (!evidence.is_log) return std::nullopt;
  if (rows_ < stored) {
    fail(std::errc::invalid_argument, "its {} rows are a log's, and have not been read here; read it, and edit that",
         stored);
  }
  return stored;
}

bool TableEdit::is_in_version(const Column& column) const {
  const Versions versions = seen_.of(column.before);
  if (column.written || versions.was_replaced || versions.forgotten_below != 0) return true;
  return !versions.known.empty() && (!is_series(column.before) || versions.lengths().front() <= version_);
}

bool TableEdit::drops_later_rows() const {
  return version_ && std::ranges::any_of(columns_, [&](const Column& column) {
           return !column.written && is_series(column.before) && column.before.outline().rows() > version_ &&
                  is_in_version(column);
         });
}

std::optional<std::uint64_t> TableEdit::newest_seen() const {
  std::uint64_t newest = 0;
  for (const Column& column : columns_) {
    if (is_in_version(column)) newest = std::max(newest, column.before.id);
  }
  const auto late = std::ranges::find_if(columns_, [&](const Column& column) { return column.before.id > newest; });
  if (!version_ || newest == 0 || late == columns_.end()) return std::nullopt;
  if (rows_ != version_ && is_series(late->before)) {
    fail(std::errc::invalid_argument,
         "the program has added the column '{}' since it was read, whose rows would no longer line up; read it again",
         late->path);
  }
  return newest;
}

RowReplacement TableEdit::replacement_of(const Column& column, const Array& written) const {
  const Pinned& before = column.before;
  const std::size_t stored = before.outline().rows();
  if (!version_ || !has_rows_like(before, written)) {
    if (version_ && is_series(before) && stored > version_)
      fail(Errc::wrong_shape, "the program has added rows since it was read, so it cannot take another shape");
    return {column.path, before, Array::no_row, written};
  }
  // The text padded a column that was short then, and the program may have filled those rows since.
  const Versions versions = seen_.of(before);
  for (const std::size_t length : versions.has(*version_) ? std::vector<std::size_t>() : versions.lengths()) {
    if (length >= std::min(*version_, stored) || *version_ - length > rows_) continue;
    const std::size_t unpadded = rows_ - (*version_ - length);
    if (are_missing_from(written, unpadded)) return {column.path, before, length, written.slice(0, unpadded)};
  }
  if (stored <= version_) return {column.path, before, stored, written};
  Builder padded(written);
  if (written.rows() < rows_) padded.append_missing(rows_ - written.rows());
  return {column.path, before, *version_, padded.pin()};
}

std::optional<std::string> TableEdit::apply() const {
  std::vector<RowReplacement> replacements;
  for (const Column& column : columns_) {
    if (column.written) replacements.push_back(replacement_of(column, *column.written));
  }
  const std::optional<LogTable> level = LogTable::around(dir_, {});
  if (level && std::ranges::any_of(replacements, changes_length)) {
    std::vector<Path> paths;
    paths.reserve(columns_.size());
    for (const Column& column : columns_) paths.push_back(dir_.path() / column.path);
    level->check_is_whole(paths);
  }
  std::optional<std::string> warning;
  if (level) {
    warning = level->replace_rows(dir_, replacements);
  } else {
    replace_rows(dir_, replacements);
  }
  for (const RowReplacement& done : replacements) {
    const Pinned now = dir_.pin(done.path);
    seen_.note_written(done.before, done.rows, {now.id, now.rewritten, done.elements.rows()});
  }
  return warning;
}

}  // namespace datafs::detail
