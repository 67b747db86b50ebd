#include "datafs/live/log_table.hpp"

#include <algorithm>
#include <set>

#include "datafs/base/text.hpp"
#include "datafs/store/detail/transaction.hpp"

namespace datafs::detail {
namespace {

// None unless it is of a log that has several.
std::vector<std::string> nested_levels(const Meta& meta) {
  const Meta::List& levels = meta[log_key]["levels"].list();
  std::vector<std::string> names;
  if (levels.size() < 2 || meta[log_key]["open"].list().size() != levels.size()) return names;
  for (const Meta& level : levels) names.push_back(level.as<std::string>());
  return names;
}

void find_series(const Pinned& node, const Path& path, std::vector<Path>& found) {
  if (node.kind == Kind::value && !node.outline().shape.empty()) found.push_back(path);
  for (const Pinned& child : node.children) find_series(child, path / child.name, found);
}

// The counters of the levels above a row.
using Parent = std::vector<std::int64_t>;

// Rows that follow one another and have one parent.
struct Stretch {
  std::size_t first = 0;
  std::size_t end = 0;
  Parent parent;
  friend bool operator==(const Stretch&, const Stretch&) = default;
};

std::vector<Stretch> stretches_of(std::span<const Array> columns) {
  const std::vector<View<std::int64_t>> counters(columns.begin(), columns.end());
  const std::size_t rows = std::ranges::min(columns, {}, &Array::rows).rows();
  std::vector<Stretch> stretches;
  Parent parent(counters.size());
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t k = 0; k < counters.size(); ++k) parent[k] = counters[k][row];
    if (stretches.empty() || stretches.back().parent != parent) stretches.push_back({row, row, parent});
    ++stretches.back().end;
  }
  return stretches;
}

// Where the open rows begin in `after`, if they began at `first_open` in `before`. `level` is the one above.
std::size_t moved_first_open(const std::vector<Stretch>& before, const std::vector<Stretch>& after,
                             std::size_t first_open, const std::string& level) {
  if (before == after) return first_open;
  std::set<Parent> ended;
  std::set<Parent> open;
  for (const Stretch& stretch : before) {
    if (stretch.first < first_open) ended.insert(stretch.parent);
    if (stretch.end > first_open) open.insert(stretch.parent);
  }
  if (std::ranges::any_of(open, [&](const Parent& parent) { return ended.contains(parent); })) {
    fail(std::errc::invalid_argument,
         "the open {0} has the counters of one that has ended, so their rows could not be told apart; edit it when "
         "that {0} has ended",
         level);
  }
  const auto is_open = [&](const Stretch& stretch) { return open.contains(stretch.parent); };
  const auto first = std::ranges::find_if(after, is_open);
  if (!std::all_of(first, after.end(), is_open))
    fail(std::errc::invalid_argument, "the rows of the open {} must stay together at the end", level);
  if (first != after.end()) return first->first;
  if (after.empty()) return 0;
  if (!ended.contains(after.back().parent))
    fail(std::errc::invalid_argument, "its last row has new counters, so it is not clear if that {} has ended", level);
  return after.back().end;
}

}  // namespace

bool holds_nested_log(const Dir& dir) {
  const std::vector<std::string> levels = nested_levels(dir.meta());
  return !levels.empty() && dir.exists(Path(levels.back()) / levels.front());
}

void check_levels_are_apart(const Pinned& node) {
  if (const std::vector<std::string> levels = nested_levels(node.meta()); !levels.empty()) {
    fail(std::errc::invalid_argument, "it has several levels of a log side by side; edit one level, such as {}.tsv",
         levels.back());
  }
  for (const Pinned& child : node.children) {
    if (child.is_directory()) check_levels_are_apart(child);
  }
}

std::optional<LogTable> LogTable::around(const Dir& dir, const Path& path) {
  const std::vector<std::string> names = (dir.path() / path).names();
  Path above = "/";
  for (const std::string& name : names) {
    std::vector<std::string> levels = nested_levels(dir.meta(above));
    if (const auto level = std::ranges::find(levels, name); level != levels.end()) {
      levels.erase(level + 1, levels.end());
      return LogTable(dir.open_dir(above), std::move(levels));
    }
    above /= name;
  }
  return std::nullopt;
}

std::size_t LogTable::first_open(const Meta& meta) const {
  const Meta::List& open = meta[log_key]["open"].list();
  if (open.size() < levels_.size()) fail(std::errc::device_or_resource_busy, "its log was replaced at the same time");
  return open[levels_above().size()].as<std::size_t>();
}

void LogTable::set_first_open(std::size_t row) const {
  DirNode& node = Access::node(log_);
  Meta log = (*node.meta)[log_key];
  Meta::List open = log["open"].list();
  open[levels_above().size()] = row;
  log.set("open", std::move(open));
  auto meta = std::make_shared<Meta>(*node.meta);
  meta->set(log_key, std::move(log));
  node.meta = std::move(meta);
  node.changed();
}

void LogTable::check_is_whole(const std::vector<Path>& columns) const {
  std::vector<Path> all;
  find_series(log_.pin(levels_.back()), path(), all);
  std::set<std::string> given;
  for (const Path& column : columns) given.insert(column.string());
  for (const Path& column : all) {
    if (given.contains(column.string())) continue;
    fail(std::errc::invalid_argument,
         "its rows would no longer line up with '{}' in the log; add or remove rows in all columns at once, in {}.tsv",
         column, levels_.back());
  }
}

void LogTable::check_can_append(const Table& rows) const {
  if (levels_above().empty()) return;
  const Pinned log = log_.pin();
  const Table stored = table(*log.find(levels_.back()));
  std::vector<Array> last;
  std::vector<Array> added;
  for (const std::string& counter : levels_above()) {
    last.push_back(stored.column(counter).slice(std::max<std::size_t>(stored.rows(), 1) - 1, stored.rows()));
    added.push_back(rows.column(counter));
  }
  const std::vector<Stretch> before = stretches_of(last);
  const std::vector<Stretch> after = stretches_of(added);
  const auto follows = [&](const Parent& it) {
    if (before.empty()) return true;
    return stored.rows() > first_open(log.meta()) ? it == before.back().parent : it > before.back().parent;
  };
  if (after.size() != 1 || !follows(after.front().parent))
    fail(std::errc::invalid_argument, "an appended row counts towards the open {}, so it needs its counters", parent());
}

std::optional<std::string> LogTable::replace_rows(const Dir& dir, std::span<const RowReplacement> replacements) const {
  const std::size_t counters = levels_above().size();
  if (counters == 0) {
    detail::replace_rows(dir, replacements);
    return std::nullopt;
  }
  ReplacementHook hook;
  for (const std::string& counter : levels_above()) hook.paths.push_back(path() / counter);
  const auto is_of_counter = [&](const RowReplacement& replacement) {
    return std::ranges::count(hook.paths, dir.path() / replacement.path) != 0;
  };
  const bool has_counters = std::ranges::any_of(replacements, is_of_counter);
  if (!has_counters) hook.paths.clear();
  for (const RowReplacement& replacement : replacements) hook.paths.push_back(replacement.path);

  std::vector<Array> ended_before;
  std::vector<Array> ended_after;
  hook.call = [&](std::span<const Array> before, std::span<const Array> after) {
    const auto& meta = Access::node(log_).meta;
    const std::size_t from = first_open(meta ? *meta : Meta());
    std::size_t to = from;
    if (has_counters)
      to = moved_first_open(stretches_of(before.first(counters)), stretches_of(after.first(counters)), from, parent());
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (before[i].is_scalar() || after[i].is_scalar()) continue;
      ended_before.push_back(before[i].slice(0, from));
      ended_after.push_back(after[i].slice(0, to));
    }
    if (to != from) set_first_open(to);
  };
  detail::replace_rows(dir, replacements, hook);
  if (ended_before == ended_after) return std::nullopt;
  return fmt::format("'{}': rows have changed whose {} has ended; its aggregates in '{}' are of the rows as they were",
                     path(), parent(), log_.path() / parent());
}

}  // namespace datafs::detail
