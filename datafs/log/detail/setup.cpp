// `LogState`: opening the levels, and declaring stats.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/log/detail/state.hpp"
#include "datafs/stats/detail/sample.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view meta_key = "log";

void find_values(const DirNode& dir, std::vector<ValueNode*>& values) {
  for (Node* child = dir.first(); child != nullptr; child = child->next) {
    if (child->kind == Kind::value) values.push_back(as_value(child));
    if (const DirNode* below = as_dir(child)) find_values(*below, values);
  }
}

Meta::Object meta_of(const StatOptions& options) {
  Meta::Object meta = options.meta;
  if (options.is_x) meta.emplace_back("plot.is_x", true);
  return meta;
}

bool is_scalar(ValueNode& value) {
  const std::lock_guard lock(value.body.lock);
  return value.body.is_scalar();
}

}  // namespace

LogState::LogState(const Dir& dir, const std::vector<std::string>& levels, const LogOptions& options)
    : dir(dir),
      default_reducers_(options.reducers.empty() ? default_reducers() : options.reducers),
      has_stats_to_resume_(options.resume_stats) {
  if (levels.empty()) fail(std::errc::invalid_argument, "a log needs at least one level");
  for (const std::string& name : levels) {
    check_name(name);
    if (std::ranges::count(levels, name) > 1) fail(Errc::bad_name, "the level '{}' is named twice", name);
  }
  for (const std::string& name : options.keep_open_only) {
    if (std::find(levels.begin() + 1, levels.end(), name) == levels.end()) {
      fail(std::errc::invalid_argument, "keep_open_only names '{}', which is not a level with a parent", name);
    }
  }
  open_levels(levels);
  for (const std::string& name : options.keep_open_only) this->levels[level_index(name)].keep_open_only = true;
  resume_counters();
}

void LogState::open_levels(const std::vector<std::string>& names) {
  const Meta saved = dir.meta()[meta_key];
  if (!saved.is_null() && (saved["levels"] != Meta(names) || saved["open"].list().size() != names.size())) {
    std::vector<std::string> before;
    for (const Meta& name : saved["levels"].list()) before.push_back(name.as<std::string>());
    fail(Errc::wrong_shape, "it holds a log with the levels {}", fmt::join(before, ", "));
  }
  std::vector<std::size_t> open(names.size());
  for (std::size_t i = 0; i < saved["open"].list().size(); ++i) open[i] = saved["open"].list()[i].as<std::size_t>();

  transact(*Access::tree(dir), [&](Transaction& txn) {
    DirNode& top = txn.dir(Access::node(dir), "");
    std::vector<std::vector<ValueNode*>> values(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      DirNode& level = txn.dir(top, names[i], true);
      txn.load_below(level, Pinned::all_levels);
      for (std::size_t k = 0; k <= i; ++k) values[i].push_back(&txn.series(level, names[k], DType::int64, {}));
      find_values(level, values[i]);
      txn.load_all({values[i].begin(), values[i].end()});
      for (ValueNode* value : values[i]) txn.ready(*value);
    }
    levels.reserve(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      LogLevel& level = levels.emplace_back(names[i]);
      for (ValueNode* value : values[i]) {
        if (level.counters.size() <= i) {
          level.counters.push_back(&level.column(txn, *value));
        } else if (!is_scalar(*value)) {
          level.column(txn, *value);
        }
      }
      level.align();
      level.first_open = std::min(open[i], level.rows());
      level.has_stored_open_rows = level.first_open < level.rows();
    }
    if (saved.is_null()) {
      top.meta = meta_with(open);
      top.changed();
    }
  });
}

// The lowest level that has open rows ended the latest row, which holds every counter above it too.
void LogState::resume_counters() {
  for (std::size_t i = levels.size(); i-- > 0;) {
    if (levels[i].rows() == levels[i].first_open) continue;
    for (std::size_t k = 0; k <= i; ++k)
      levels[k].counter = View<std::int64_t>(levels[i].counters[k]->handle.read()).back();
    ++levels[i].counter;
    return;
  }
}

std::vector<std::size_t> LogState::first_open() const {
  std::vector<std::size_t> rows;
  rows.reserve(levels.size());
  for (const LogLevel& level : levels) rows.push_back(level.first_open);
  return rows;
}

std::shared_ptr<const Meta> LogState::meta_with(const std::vector<std::size_t>& first_open) const {
  Meta::List names;
  names.reserve(levels.size());
  for (const LogLevel& level : levels) names.emplace_back(level.name);
  Meta log;
  log.set("levels", std::move(names));
  log.set("open", first_open);
  const auto& before = Access::node(dir).meta;
  auto meta = std::make_shared<Meta>(before ? *before : Meta());
  meta->set(meta_key, std::move(log));
  return meta;
}

std::size_t LogState::level_index(std::string_view name) const {
  for (std::size_t i = 0; i < levels.size(); ++i) {
    if (levels[i].name == name) return i;
  }
  std::vector<std::string_view> names;
  for (const LogLevel& level : levels) names.push_back(level.name);
  fail(std::errc::invalid_argument, "there is no level '{}', only {}", name, fmt::join(names, ", "));
}

void LogState::add_meta(const LogStat& stat, const Meta::Object& meta) const {
  for (std::size_t i = 0; i <= stat.level && !meta.empty(); ++i) {
    if (stat.column_at(i) == nullptr) continue;
    std::vector<Path> paths = {Path(levels[i].name) / stat.name};
    // A table has the metadata of its columns, and not of the directories that they are in.
    if (i < stat.level && (Meta(meta).contains("plot.is_x") || Meta(meta).contains("edges")))
      paths.push_back(paths.front() / stat.above[i].reducers.front().name());
    for (const Path& path : paths) {
      const Meta before = dir.meta(path);
      for (const auto& [key, value] : meta) {
        if (!before.contains(key) || before[key] != value) dir.set_meta(path, key, value);
      }
    }
  }
}

void LogState::redeclare(const LogStat& known, DType dtype, const StatOptions& options) const {
  if (known.column->dtype != dtype)
    fail(Errc::wrong_type, "it holds {}, not {}", to_string(known.column->dtype), to_string(dtype));
  if ((!options.cell.empty() && options.cell != known.column->cell) ||
      (!options.level.empty() && level_index(options.level) != known.level)) {
    fail(Errc::wrong_shape, "it was declared at level '{}' with shape {}", levels[known.level].name,
         to_string(known.column->cell));
  }
  for (const auto& [level, reducers] : options.reducers) {
    const std::size_t at = level_index(level);
    if (at < known.level && std::ranges::equal(reducers, known.above[at].reducers, {}, &Reducer::name, &Reducer::name))
      continue;
    fail(std::errc::invalid_argument, "it was declared with other reducers for '{}'", level);
  }
  add_meta(known, meta_of(options));
}

std::size_t LogState::declare(const std::string& name, DType dtype, const StatOptions& options, bool is_counts) {
  std::vector<Reducer> usual = default_reducers_;
  if (is_counts || options.is_x) usual = {is_counts ? "sum" : "last"};
  const std::size_t home = options.level.empty() ? levels.size() - 1 : level_index(options.level);
  if (const auto found = positions_.find(name); found != positions_.end()) {
    const LogStat& known = *stats[found->second];
    if (!known.counts.empty() != is_counts) fail(Errc::wrong_type, "it cannot be both a histogram and another stat");
    redeclare(known, dtype, options);
    return found->second;
  }
  const std::vector<std::string> parts = Path(name).names();
  if (fmt::format("{}", fmt::join(parts, "/")) != name || name.empty())
    fail(Errc::bad_name, "a stat's name is a relative path");
  for (const std::string& part : parts) check_name(part);
  for (std::size_t i = 0; i <= home; ++i) {
    if (levels[i].name == parts.front()) fail(Errc::bad_name, "a counter has that name");
  }
  for (const auto& entry : options.reducers) {
    if (level_index(entry.first) >= home)
      fail(std::errc::invalid_argument, "it has reducers for '{}', which is not above its level", entry.first);
  }

  check_new_meta(options.meta);

  auto stat = std::make_unique<LogStat>();
  stat->name = name;
  stat->level = home;
  stat->above.resize(home);
  struct Planned {
    std::size_t level;
    std::string path;
    DType dtype;
  };
  std::vector<Planned> planned = {{home, name, dtype}};
  DType below = dtype;
  for (std::size_t i = home; i-- > 0;) {
    std::vector<Reducer>& reducers = stat->above[i].reducers;
    const auto chosen = options.reducers.find(levels[i].name);
    const bool ended = i + 1 < home && stat->above[i + 1].reducers.empty();
    if (chosen != options.reducers.end()) {
      reducers = chosen->second;
    } else if (!ended && below != DType::string) {
      const auto applies = [&](const Reducer& reducer) { return reducer.result_type(below).has_value(); };
      std::ranges::copy_if(usual, std::back_inserter(reducers), applies);
    }
    if (ended && !reducers.empty())
      fail(std::errc::invalid_argument, "it has nothing at '{}' for '{}' to reduce", levels[i + 1].name,
           levels[i].name);
    for (const Reducer& reducer : reducers) {
      if (std::ranges::count(reducers, reducer.name(), &Reducer::name) > 1)
        fail(Errc::bad_name, "the reducer '{}' is named twice", reducer.name());
      planned.push_back({i, name + '/' + reducer.name(), checked_result_type(reducer, below)});
    }
    if (!reducers.empty()) below = checked_result_type(reducers.front(), below);
  }

  transact(*Access::tree(dir), [&](Transaction& txn) {
    std::vector<ValueNode*> values;
    values.reserve(planned.size());
    for (const Planned& column : planned) {
      values.push_back(
          &txn.series(Access::node(dir), levels[column.level].name + '/' + column.path, column.dtype, options.cell));
    }
    // A value that the program filled itself may be longer than its level. Only then are the other columns visited.
    bool is_longer = false;
    for (std::size_t k = 0; k < planned.size(); ++k) {
      txn.ready(*values[k]);
      is_longer = is_longer || levels[planned[k].level].is_shorter_than(*values[k]);
    }
    for (std::size_t i = 0; is_longer && i <= home; ++i) levels[i].check(txn);
    stat->column = &levels[home].column(txn, *values.front());
    for (std::size_t k = 1; k < planned.size(); ++k) {
      stat->above[planned[k].level].columns.push_back(&levels[planned[k].level].column(txn, *values[k]));
    }
    for (std::size_t k = 0; k < planned.size(); ++k) levels[planned[k].level].pad(*values[k]);
    for (std::size_t i = 0; is_longer && i <= home; ++i) levels[i].align();
  });
  stat->pending.form = stat->column->form;
  stat->pending.row_size = stat->column->row_size;
  add_meta(*stat, meta_of(options));
  LogStat& added = *stats.emplace_back(std::move(stat));
  positions_.emplace(name, stats.size() - 1);
  if (!is_counts) levels[home].bind(*added.column, added.pending);
  return stats.size() - 1;
}

}  // namespace datafs::detail
