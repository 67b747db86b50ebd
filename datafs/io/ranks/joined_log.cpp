#include "datafs/io/ranks/joined_log.hpp"

#include <map>

#include "datafs/io/ranks/marks.hpp"
#include "datafs/log/detail/parameter_record.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs::detail {
namespace {

// One parameter over all stretches.
struct JoinedParameter {
  void add(const Array& value, const LogPosition& at) {
    values.push_back(value.reshaped({1}));
    steps.insert(steps.end(), at.step.begin(), at.step.end());
    rows.insert(rows.end(), at.rows.begin(), at.rows.end());
    begun.push_back(at.begun);
  }
  Array latest() const { return values.empty() ? first_value_of(first) : values.back(); }

  Meta first;
  /// Whether the ranks of the last stretch agree. If not, the joined run has a list in its place.
  bool is_common = true;
  std::vector<Array> values;
  std::vector<std::int64_t> steps, rows, begun;
};

std::optional<ParameterChanges> changes_on_rank(const Pinned& log, const std::string& path) {
  const Pinned* tables = log.find(parameter_changes_name);
  if (tables == nullptr) return std::nullopt;
  for (const Pinned& table : tables->children) {
    if (parameter_of_changes(table.meta()) == path) return ParameterChanges(table);
  }
  return std::nullopt;
}

class LogJoiner {
 public:
  LogJoiner(const SharedNode& log, std::span<const std::shared_ptr<const RankTable>> tables) : tables_(tables) {
    const Meta meta = log.meta();
    for (const Meta& name : meta["log"]["levels"].list()) levels_.push_back(name.as<std::string>());
    for (std::size_t stretch = 0; stretch < log.job->stretches.size(); ++stretch) {
      std::vector<Share> shares;
      std::ranges::copy_if(log.of_stretch(stretch), std::back_inserter(shares), [&](const Share& share) {
        return share.present != nullptr && share.present->meta()["log"]["levels"] == meta["log"]["levels"];
      });
      if (shares.empty()) continue;
      add_parameters_of(shares);
      last_ = std::move(shares);
    }
  }

  void write_to(Pinned& joined) const {
    if (last_.empty()) return;
    Meta meta = joined.meta();
    meta.set("log", Meta::Object{{"levels", levels_}, {"open", first_open_rows()}});
    joined.set_meta(std::move(meta));
    Meta::Object first_values;
    Pinned changes{.name = std::string(parameter_changes_name)};
    changes.set_meta(Meta::Object{{"hidden", true}});
    for (const auto& [path, parameter] : parameters_) {
      if (!parameter.is_common) continue;
      first_values.emplace_back(path, parameter.first);
      if (!parameter.values.empty()) changes.children.push_back(table_of(path, parameter, changes.children.size()));
    }
    if (first_values.empty()) return;
    Pinned& lowest = *node_made_at(joined, levels_.back());
    meta = lowest.meta();
    meta.set(first_parameters_key, std::move(first_values));
    lowest.set_meta(std::move(meta));
    if (!changes.children.empty()) joined.children.push_back(std::move(changes));
  }

 private:
  static std::size_t first_open(const Share& share, std::size_t level) {
    const Meta::List& open = share.present->meta()["log"]["open"].list();
    return level < open.size() ? open[level].as<std::size_t>() : 0;
  }

  const Pinned* counter(const Share& share, std::size_t level, std::size_t of) const {
    const Pinned* dir = share.present->find(levels_[level]);
    return dir != nullptr ? dir->find(levels_[of]) : nullptr;
  }

  std::size_t rows_of(const Share& share, std::size_t level) const {
    const Pinned* own = counter(share, level, level);
    return own != nullptr ? own->outline().rows() : 0;
  }

  const Meta& lowest_meta(const Share& share) const {
    const Pinned* lowest = share.present->find(levels_.back());
    return (lowest != nullptr ? lowest : share.present)->meta();
  }

  // A row above is there once all ranks have it, so the rank that is furthest behind decides.
  std::vector<std::size_t> first_open_rows() const {
    std::vector<std::size_t> rows(levels_.size());
    for (std::size_t level = 1; level < levels_.size(); ++level) {
      const auto lag = [&](const Share& share) {
        return std::pair(rows_of(share, level) == 0, first_open(share, level));
      };
      const Share behind = std::ranges::min(last_, {}, lag);
      const std::size_t first = first_open(behind, level);
      rows[level] = tables_[level]->position_of(last_.front(), first);
    }
    return rows;
  }

  // In the rank's own rows. Nothing if it has made none in this stretch.
  std::optional<LogPosition> start_of(const Share& share) const {
    const std::size_t lowest = levels_.size() - 1;
    const Meta& carried = lowest_meta(share)[carried_key];
    const std::size_t row = carried.is_null() ? 0 : carried.as<std::size_t>();
    LogPosition start{.rows = std::vector<std::int64_t>(levels_.size())};
    for (std::size_t level = 0; level <= lowest; ++level) {
      const Pinned* column = counter(share, lowest, level);
      if (column == nullptr || column->outline().rows() <= row) return std::nullopt;
      start.step.push_back(some_rows_of(*column, row, row + 1).reshaped({}).as<std::int64_t>());
      if (!last_.empty() && rows_of(last_.front(), level) > first_open(last_.front(), level))
        start.begun = static_cast<std::int64_t>(level);
    }
    return start;
  }

  bool is_same_on_all(std::span<const Share> shares, const std::string& path) const {
    const auto history = [&](const Share& share) {
      const std::optional<ParameterChanges> changes = changes_on_rank(*share.present, path);
      return changes ? changes->values : Array();
    };
    const Meta& first = lowest_meta(shares.front())[first_parameters_key][path];
    const Array changed = history(shares.front());
    return std::ranges::all_of(shares, [&](const Share& share) {
      const Meta& own = lowest_meta(share)[first_parameters_key];
      const Array later = history(share);
      const std::size_t both = std::min(later.rows(), changed.rows());
      return !own.contains(path) ||
             (own[path] == first && (both == 0 || later.slice(0, both) == changed.slice(0, both)));
    });
  }

  // The lowest rank's record stands for all. A parameter in which the ranks differ is missing.
  void add_parameters_of(std::span<const Share> shares) {
    const Share& lowest = shares.front();
    for (const auto& [path, own_first] : lowest_meta(lowest)[first_parameters_key].items()) {
      const bool is_common = is_same_on_all(shares, path);
      const Meta first = is_common ? own_first : Meta();
      JoinedParameter& parameter = parameters_.try_emplace(path, JoinedParameter{first}).first->second;
      parameter.is_common = is_common;
      if (const Array value = first_value_of(first); !are_same_setting(parameter.latest(), value)) {
        if (const std::optional<LogPosition> start = start_of(lowest)) add_change(parameter, value, lowest, *start);
      }
      const std::optional<ParameterChanges> changes = changes_on_rank(*lowest.present, path);
      for (std::size_t i = 0; is_common && changes && i < changes->size(); ++i) {
        if (changes->steps.cell_size() != levels_.size())
          fail(Errc::damaged, "the record of a parameter's changes lacks a level");
        const auto step = changes->step(i), rows = changes->rows(i);
        add_change(parameter, changes->values.slice(i, i + 1), lowest,
                   {{step.begin(), step.end()}, {rows.begin(), rows.end()}, changes->begun[i]});
      }
    }
  }

  // A change marks one open row of each level as spanning it. So it comes again for that of each rank.
  void add_change(JoinedParameter& parameter, const Array& value, const Share& share, LogPosition at) const {
    std::vector<std::size_t> spanning(levels_.size(), 1);
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      const std::size_t position = tables_[level]->position_of(share, static_cast<std::size_t>(at.rows[level]));
      at.rows[level] = static_cast<std::int64_t>(position);
      if (std::cmp_less(level, at.begun)) spanning[level] = tables_[level]->rows_per_step(position);
    }
    for (std::size_t copy = 1; copy <= std::ranges::max(spanning); ++copy) {
      parameter.add(value, at);
      for (std::size_t level = 0; level < levels_.size(); ++level) at.rows[level] += copy < spanning[level] ? 1 : 0;
    }
  }

  Pinned table_of(const std::string& path, const JoinedParameter& parameter, std::size_t number) const {
    const Shape shape = {parameter.values.size(), levels_.size()};
    Pinned table{.name = std::to_string(number)};
    table.set_meta(Meta::Object{{"parameter", path}});
    table.children = {Pinned::value("step", Array(parameter.steps).reshaped(shape)),
                      Pinned::value("rows", Array(parameter.rows).reshaped(shape)),
                      Pinned::value("begun", parameter.begun), Pinned::value("value", concatenate(parameter.values))};
    return table;
  }

  std::span<const std::shared_ptr<const RankTable>> tables_;
  std::vector<std::string> levels_;
  std::map<std::string, JoinedParameter> parameters_;
  std::vector<Share> last_;  // of the last stretch so far that has the log
};

}  // namespace

bool keeps_open_rows_only(const SharedNode& log, const std::vector<std::string>& levels) {
  if (levels.size() < 2) return false;
  const std::string& above = levels[levels.size() - 2];
  const auto has_rows = [](const Pinned* level) {
    const Pinned* counter = level != nullptr ? level->find(level->name) : nullptr;
    return counter != nullptr && counter->outline().rows() != 0;
  };
  return std::ranges::any_of(log.shares, [&](const Share& share) {
    const Meta::List& open = share.either().meta()["log"]["open"].list();
    return open.size() >= levels.size() && open[levels.size() - 1] == Meta(0) && has_rows(share.either().find(above));
  });
}

void complete_joined_log(Pinned& joined, const SharedNode& log,
                         std::span<const std::shared_ptr<const RankTable>> tables) {
  LogJoiner(log, tables).write_to(joined);
}

}  // namespace datafs::detail
