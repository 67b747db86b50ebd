#include "datafs/job/detail/inheritance.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "datafs/io/ranks/marks.hpp"
#include "datafs/io/ranks/ownership.hpp"
#include "datafs/io/text.hpp"
#include "datafs/job/detail/rank_file.hpp"
#include "datafs/log/detail/parameter_record.hpp"
#include "datafs/log/detail/state.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view only_on_key = "datafs.only_on";

void change_meta(Pinned& node, const std::function<void(Meta&)>& change) {
  Meta meta = node.meta();
  change(meta);
  node.set_meta(std::move(meta));
}

Array rows_from(const Pinned& value, std::size_t first) {
  const std::size_t rows = value.outline().rows();
  first = std::min(first, rows);
  return value.source ? value.source->rows(first, rows) : value.array.slice(first, rows);
}

// One rank's log, with only the rows that its open rows and its counters need.
class OpenLog {
 public:
  explicit OpenLog(Pinned log) : log_(std::move(log)) {
    const Meta layout = log_.meta()["log"];
    std::erase_if(log_.children, [](const Pinned& child) { return child.name == parameter_changes_name; });
    for (const Meta& name : layout["levels"].list()) levels_.push_back(name.as<std::string>());
    for (std::size_t i = 0; i < levels_.size(); ++i) {
      const std::size_t rows = level(i).find(levels_[i]) != nullptr ? level(i).find(levels_[i])->outline().rows() : 0;
      const auto open = layout["open"].list().at(i).as<std::size_t>();
      const std::size_t first = i == 0 ? rows - std::min<std::size_t>(rows, 1) : std::min(open, rows);
      cut(level(i), first);
      carried_.push_back(rows - first);
    }
  }

  /// For each stat, what must be equal on all ranks for it to go on. That is nothing if it has no open rows.
  std::map<std::string, std::vector<Array>> open_values() {
    std::map<std::string, std::vector<Array>> values;
    for_each_column([&](std::size_t i, const std::string& stat, const Pinned& column) {
      std::vector<Array>& own = values[stat];
      if (i != 0 && carried_[i] != 0) own.push_back(column.array);
    });
    for (const auto& [stat, value] : log_.meta()[open_rows_key]["values"].items())
      values[stat_of(stat)].emplace_back(to_json(value));
    return values;
  }

  std::set<std::string> placed_stats() {
    std::set<std::string> placed;
    for_each_column([&](std::size_t, const std::string& stat, const Pinned& column) {
      if (column.meta().contains(block_key)) placed.insert(stat);
    });
    return placed;
  }

  /// Without the other stats, which the program declares again, perhaps with other cells.
  Pinned with_only(const std::set<std::string>& kept, const std::set<std::string>& lacking) && {
    find_stats();
    for (std::size_t i = 0; i < levels_.size(); ++i) {
      prune(level(i), [&](const Path& path, const Pinned& node) {
        return is_counter(path) || node.is_directory() || kept.contains(stat_of(path.string()));
      });
      while (drop_empty_directories(level(i))) continue;
      change_meta(level(i),
                  [&](Meta& meta) { note_carried(meta, carried_[i], i == 0 ? std::set<std::string>() : lacking); });
    }
    change_meta(log_, [&](Meta& meta) {
      meta.set("log", Meta::Object{{"levels", levels_}, {"open", std::vector<int>(levels_.size())}});
    });
    return std::move(log_);
  }

 private:
  static void cut(Pinned& node, std::size_t first) {
    for (Pinned& child : node.children) cut(child, first);
    if (node.kind != Kind::value || node.outline().shape.empty()) return;
    // The rows of a block are not read, since it is placed anew.
    const bool is_block = node.meta().contains(block_key);
    node.array = is_block ? Array() : rows_from(node, first);
    node.source = nullptr;
  }

  static bool drop_empty_directories(Pinned& dir) {
    const auto is_empty = [](const Pinned& node) { return node.is_directory() && node.children.empty(); };
    return std::erase_if(dir.children, is_empty) != 0 || std::ranges::any_of(dir.children, drop_empty_directories);
  }

  static void note_carried(Meta& level, std::size_t rows, std::set<std::string> lacking) {
    for (const Meta& stat : level[lacking_key].list()) lacking.insert(stat.as<std::string>());
    for (const std::string_view key : {first_parameters_key, carried_key, lacking_key}) level.erase(key);
    if (rows != 0) level.set(carried_key, rows);
    if (rows != 0 && !lacking.empty()) level.set(lacking_key, std::vector(lacking.begin(), lacking.end()));
  }

  Pinned& level(std::size_t i) { return *node_made_at(log_, levels_[i]); }
  bool is_counter(const Path& path) const { return std::ranges::count(levels_, path.string()) != 0; }

  // A column is a stat's own, unless it lies in the directory of a lower level's stat, or belongs to a histogram.
  void find_stats() {
    for (std::size_t i = levels_.size(); i-- > 0;) {
      for_each_value_below(level(i), [&](const Path& path, const Pinned& column) {
        const auto owner = stats_.find(path.parent_path().string());
        stats_.emplace(path.string(), owner != stats_.end() ? owner->second : path.string());
        if (owner == stats_.end() && column.meta().contains(edges_key))
          stats_[path.string() + outside_suffix] = path.string();
      });
    }
  }
  std::string stat_of(const std::string& column) const { return stats_.contains(column) ? stats_.at(column) : column; }

  void for_each_column(const std::function<void(std::size_t, const std::string&, const Pinned&)>& use) {
    find_stats();
    for (std::size_t i = 0; i < levels_.size(); ++i) {
      for_each_value_below(level(i), [&](const Path& path, const Pinned& column) {
        if (!is_counter(path)) use(i, stat_of(path.string()), column);
      });
    }
  }

  Pinned log_;
  std::vector<std::string> levels_;
  std::vector<std::size_t> carried_;
  std::map<std::string, std::string> stats_;  // by column
};

Pinned inherited_log(const OnEachRank& logs) {
  OpenLog first(*logs.begin()->second);
  const auto values = first.open_values();
  std::set<std::string> lacking = first.placed_stats();
  for (auto other = std::next(logs.begin()); other != logs.end(); ++other) {
    auto theirs = OpenLog(*other->second).open_values();
    for (const auto& [stat, own] : values) theirs.try_emplace(stat);
    for (const auto& [stat, own] : theirs) {
      if (!values.contains(stat) || values.at(stat) != own) lacking.insert(stat);
    }
  }
  std::set<std::string> kept;
  for (const auto& [stat, own] : values) {
    if (!own.empty() && !lacking.contains(stat)) kept.insert(stat);
  }
  return std::move(first).with_only(kept, lacking);
}

bool is_unplaced_set_value(const OnEachRank& versions) {
  return std::ranges::none_of(versions, [](const auto& version) {
    const Pinned& node = *version.second;
    return node.is_directory() || node.is_series || node.meta().contains(block_key);
  });
}

std::optional<Pinned> inherited(const OnEachRank& versions, bool is_for_same_rank);

Pinned inherited_directory(const OnEachRank& dirs, bool is_for_same_rank) {
  std::vector<std::string_view> order;
  std::map<std::string_view, OnEachRank> children;
  for (const auto& [rank, dir] : dirs) {
    for (const Pinned& child : dir->children) {
      if (!children.contains(child.name)) order.push_back(child.name);
      children[child.name][rank] = &child;
    }
  }
  const Pinned& first = *dirs.begin()->second;
  Pinned dir{.name = first.name, .shared_meta = first.shared_meta};
  std::vector<OnEachRank> values;
  for (const auto& [name, versions] : children) {
    if (!is_for_same_rank && is_unplaced_set_value(versions)) values.push_back(versions);
  }
  const std::set<std::string> of_each_rank = values_of_each_rank(dir, values);
  for (const std::string_view name : order) {
    if (of_each_rank.contains(std::string(name))) continue;
    std::optional<Pinned> child = inherited(children[name], is_for_same_rank);
    if (!child) continue;
    Meta::List ranks;
    for (const auto& [rank, version] : children[name]) ranks.emplace_back(static_cast<int>(rank));
    if (ranks.size() != dirs.size()) change_meta(*child, [&](Meta& meta) { meta.set(only_on_key, ranks); });
    dir.children.push_back(std::move(*child));
  }
  return dir;
}

std::optional<Pinned> inherited(const OnEachRank& versions, bool is_for_same_rank) {
  const Pinned& first = *versions.begin()->second;
  for (const auto& [rank, node] : versions) {
    if (node->kind != first.kind || node->is_series) return std::nullopt;
    if (node->meta().contains(block_key) && !is_for_same_rank) return std::nullopt;
    if (node->meta()["log"]["levels"] != first.meta()["log"]["levels"]) return std::nullopt;
  }
  if (!first.is_directory()) return first;
  return first.meta()["log"].contains("levels") ? inherited_log(versions)
                                                : inherited_directory(versions, is_for_same_rank);
}

}  // namespace

Pinned own_inheritance(const Pinned& checkpoint) { return inherited({{0, &checkpoint}}, true).value_or(Pinned()); }

Pinned common_inheritance(std::span<const Pinned> checkpoints) {
  OnEachRank versions;
  for (const Pinned& checkpoint : checkpoints) versions.emplace(versions.size(), &checkpoint);
  return inherited(versions, false).value_or(Pinned());
}

Pinned share_of(Pinned common, int rank) {
  std::erase_if(common.children, [&](const Pinned& child) {
    const Meta& ranks = child.meta()[only_on_key];
    return !ranks.is_null() && std::ranges::count(ranks.list(), Meta(rank)) == 0;
  });
  for (Pinned& child : common.children) child = share_of(std::move(child), rank);
  if (common.meta().contains(only_on_key)) change_meta(common, [](Meta& meta) { meta.erase(only_on_key); });
  return common;
}

}  // namespace datafs::detail
