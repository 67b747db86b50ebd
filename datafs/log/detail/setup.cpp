// `LogState`: opening the levels.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/log/detail/carried.hpp"
#include "datafs/log/detail/state.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/store/detail/name.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view meta_key = "log";

void find_values(const DirNode& dir, std::vector<ValueNode*>& values) {
  for (Node* child = dir.first(); child != nullptr; child = child->next) {
    if (child->kind == Kind::value) values.push_back(as_value(child));
    if (const DirNode* below = as_dir(child)) find_values(*below, values);
  }
}

bool is_scalar(ValueNode& value) {
  const std::lock_guard lock(value.body.lock);
  return value.body.is_scalar();
}

// The counters of the first `count` levels in a row.
class Parents {
 public:
  Parents(const LogLevel& level, std::size_t count) {
    for (std::size_t k = 0; k < count; ++k) counters_.emplace_back(level.counters[k]->handle.read());
  }

  bool are_same(std::size_t row, const Parents& other, std::size_t other_row) const {
    for (std::size_t k = 0; k < counters_.size(); ++k) {
      if (counters_[k][row] != other.counters_[k][other_row]) return false;
    }
    return true;
  }

 private:
  std::vector<View<std::int64_t>> counters_;
};

void declare_levels(const Dir& dir, const std::vector<std::string>& levels) {
  for (std::size_t i = 0; i < levels.size(); ++i) {
    for (const std::string& name : std::span(levels).first(i + 1)) {
      const Path counter = Path(levels[i]) / name;
      if (!dir.meta(counter).contains(role_key)) dir.set_meta(counter, role_key, to_string(Role::index));
    }
  }
}

// The saved first open row, unless the columns have been replaced so that it cannot be right. Then the counters tell.
// They do not come first, since `set_counter` may repeat them, or change them among the open rows.
std::size_t checked_first_open(const LogLevel& level, const LogLevel& above, std::size_t saved) {
  const std::size_t rows = level.rows();
  if (rows == 0) return 0;
  if (saved == 0 || saved == rows) return saved;
  const Parents parents(level, above.counters.size());
  if (saved < rows && !parents.are_same(saved - 1, parents, saved)) return saved;
  const Parents ended(above, above.counters.size());
  for (std::size_t row = above.rows(); row-- > 0;) {
    if (parents.are_same(rows - 1, ended, row)) return std::min(saved, rows);
  }
  std::size_t first = rows - 1;
  while (first > 0 && parents.are_same(first - 1, parents, first)) --first;
  return first;
}

}  // namespace

LogState::LogState(const Dir& dir, const std::vector<std::string>& levels, const LogOptions& options)
    : dir(dir), default_reducers_(options.reducers.empty() ? default_reducers() : options.reducers) {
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
  const bool is_resumed = dir.meta().contains(meta_key);
  open_levels(levels);
  declare_levels(dir, levels);
  for (const std::string& name : options.keep_open_only) this->levels[level_index(name)].keep_open_only = true;
  set_step(step_after_rows());
  parameters_.emplace(dir, levels.back(), !position().is_start());
  if (!is_resumed) return;
  for (LogLevel& level : this->levels) level.has_carried_rows = dir.meta(level.name).contains(carried_key);
  take_up_stats();
  restore_open_rows();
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
    }
  });
  for (std::size_t i = 1; i < levels.size(); ++i)
    levels[i].first_open = checked_first_open(levels[i], levels[i - 1], open[i]);
  if (saved.is_null() || first_open() != open)
    transact(*Access::tree(dir), [&](Transaction&) { replace_meta(meta_with(first_open())); });
}

// The lowest level that has open rows ended the latest row, which holds every counter above it too.
std::vector<std::int64_t> LogState::step_after_rows() const {
  std::vector<std::int64_t> step(levels.size());
  for (std::size_t i = levels.size(); i-- > 0;) {
    if (levels[i].rows() <= levels[i].first_open) continue;
    for (std::size_t k = 0; k <= i; ++k) step[k] = View<std::int64_t>(levels[i].counters[k]->handle.read()).back();
    ++step[i];
    break;
  }
  return step;
}

std::vector<std::int64_t> LogState::step() const {
  std::vector<std::int64_t> counters;
  counters.reserve(levels.size());
  for (const LogLevel& level : levels) counters.push_back(level.counter);
  return counters;
}

void LogState::set_step(const std::vector<std::int64_t>& step) {
  for (std::size_t i = 0; i < levels.size(); ++i) levels[i].counter = step[i];
}

std::vector<std::size_t> LogState::first_open() const {
  std::vector<std::size_t> rows;
  rows.reserve(levels.size());
  for (const LogLevel& level : levels) rows.push_back(level.first_open);
  return rows;
}

bool LogState::take_first_open() {
  const auto& meta = Access::node(dir).meta;
  if (!meta) return false;
  const Meta::List& open = (*meta)[meta_key]["open"].list();
  if (open.size() != levels.size()) return false;
  bool has_moved = false;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const auto row = open[i].as<std::size_t>();
    if (std::exchange(levels[i].first_open, row) != row) has_moved = true;
  }
  return has_moved;
}

bool LogState::follow_edits() {
  bool has_moved = false;
  transact(*Access::tree(dir), [&](Transaction&) { has_moved = take_first_open(); });
  return has_moved;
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

void LogState::replace_meta(std::shared_ptr<const Meta> meta) const {
  Access::node(dir).meta = std::move(meta);
  Access::node(dir).changed();
}

std::size_t LogState::level_index(std::string_view name) const {
  for (std::size_t i = 0; i < levels.size(); ++i) {
    if (levels[i].name == name) return i;
  }
  std::vector<std::string_view> names;
  for (const LogLevel& level : levels) names.push_back(level.name);
  fail(std::errc::invalid_argument, "there is no level '{}', only {}", name, fmt::join(names, ", "));
}

}  // namespace datafs::detail
