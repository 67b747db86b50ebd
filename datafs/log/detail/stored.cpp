// `LogState`: declaring stats again from the columns that they have left in the directory.
#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/log/detail/state.hpp"

namespace datafs::detail {
namespace {

bool is_column(const Status& status) { return status.kind == Kind::value && !status.shape.empty(); }

// Those that have no name in this program are left out.
std::vector<Reducer> stored_reducers(const Dir& dir, const Path& aggregates) {
  std::vector<Reducer> reducers;
  if (!dir.is_directory(aggregates)) return reducers;
  for (const DirEntry& entry : dir.list(aggregates)) {
    try {
      if (entry.kind == Kind::value) reducers.emplace_back(entry.name);
    } catch (const Error&) {
      // The levels above reduce the first aggregate, so without that one nothing can go on.
      if (reducers.empty()) break;
    }
  }
  return reducers;
}

bool is_of_histogram(const Dir& level, std::string_view name) {
  constexpr std::string_view outside = "_outside";
  if (name.ends_with(outside) && level.exists(name.substr(0, name.size() - outside.size())))
    name.remove_suffix(outside.size());
  return level.meta(name).contains("edges");
}

}  // namespace

std::optional<std::size_t> LogState::find_or_resume(const std::string& name) {
  if (const auto found = positions_.find(name); found != positions_.end()) return found->second;
  for (std::size_t home = levels.size(); home-- > 0;) {
    const Status column = dir.status(Path(levels[home].name) / name);
    if (!is_column(column)) continue;
    StatOptions options{.level = levels[home].name, .cell = {column.shape.begin() + 1, column.shape.end()}};
    bool has_ended = false;
    for (std::size_t i = home; i-- > 0;) {
      std::vector<Reducer>& reducers = options.reducers[levels[i].name];
      if (!has_ended) reducers = stored_reducers(dir, Path(levels[i].name) / name);
      has_ended = reducers.empty();
    }
    return declare(name, column.dtype, options);
  }
  return std::nullopt;
}

std::vector<std::string> LogState::stored_stats(std::size_t home) const {
  const Dir level = dir.open_dir(levels[home].name);
  const auto is_aggregate = [&](const Path& column) {
    return std::ranges::any_of(std::span(levels).subspan(home + 1), [&](const LogLevel& below) {
      return is_column(dir.status(Path(below.name) / column.parent_path()));
    });
  };
  std::vector<std::string> names;
  for (const DirEntry& entry : level.recursive_directory_iterator()) {
    const std::string& name = entry.path.string();
    const bool is_counter = std::ranges::count(std::span(levels).first(home + 1), name, &LogLevel::name) != 0;
    if (entry.kind == Kind::value && !is_counter && !is_aggregate(entry.path) && !is_of_histogram(level, name))
      names.push_back(name);
  }
  return names;
}

void LogState::resume_stats() {
  for (std::size_t home = levels.size(); home-- > 1;) {
    for (const std::string& name : stored_stats(home)) find_or_resume(name);
  }
  has_stats_to_resume_ = false;
}

void LogState::warn_of_undeclared(std::size_t home) const {
  const LogLevel& above = levels[home - 1];
  // A level that has been removed gets its error when it is next written to.
  if (!dir.is_directory(levels[home].name)) return;
  for (const std::string& name : stored_stats(home)) {
    if (positions_.contains(name) || !dir.is_directory(Path(above.name) / name)) continue;
    const Array rows = dir.read(Path(levels[home].name) / name);
    for (std::size_t row = levels[home].first_open; row < rows.rows(); ++row) {
      if (rows.is_missing(row)) continue;
      return print_warning(fmt::format(
          "warning: {} {} of the log '{}' lacks the aggregates of '{}', which has rows there but has not been declared "
          "again; declare each stat before its level ends, or set LogOptions::resume_stats",
          above.name, above.counter, dir.path(), name));
    }
  }
}

}  // namespace datafs::detail
