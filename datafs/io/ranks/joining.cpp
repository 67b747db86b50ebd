#include "datafs/io/ranks/joining.hpp"

#include <map>

#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/io/ranks/joined_log.hpp"
#include "datafs/io/ranks/ownership.hpp"
#include "datafs/io/ranks/whole.hpp"
#include "datafs/log/detail/parameter_record.hpp"

namespace datafs::detail {
namespace {

class LazyJoin final : public Source {
 public:
  explicit LazyJoin(SharedNode dir) : dir_(std::move(dir)) {}
  Pinned listing() const override { return joined_directory(dir_); }

 private:
  SharedNode dir_;
};

std::vector<OnEachRank> unplaced_set_values(const std::vector<SharedNode>& nodes, const RankTable& table) {
  std::vector<OnEachRank> values;
  for (const SharedNode& node : nodes) {
    const bool has_content = node.kind() == Kind::value || node.kind() == Kind::file;
    if (!has_content || table.includes(node) || node.is_placed()) continue;
    OnEachRank value;
    for (const Share& share : node.set_shares()) value[share.rank] = share.set;
    if (!value.empty()) values.push_back(std::move(value));
  }
  return values;
}

Pinned with_content_of(Pinned node, const Pinned& own) {
  node.source = own.source;
  node.array = own.array;
  return node;
}

class DirectoryJoiner {
 public:
  DirectoryJoiner(const SharedNode& dir, const RankTable& table) : joined_(dir.blank()), table_(table) {
    const Meta log = joined_.meta()["log"];
    std::vector<std::string> levels;
    for (const Meta& name : log["levels"].list()) levels.push_back(name.as<std::string>());
    std::vector<std::shared_ptr<const RankTable>> tables(levels.size());
    const std::vector<SharedNode> children = dir.children();
    of_each_rank_ = values_of_each_rank(joined_, unplaced_set_values(children, table));
    for (const SharedNode& child : children) {
      const auto level = std::ranges::find(levels, child.name());
      if (level != levels.end() && child.kind() == Kind::directory) {
        const std::vector<std::string> counters(levels.begin(), level + 1);
        const auto own = std::make_shared<const RankTable>(child, counters, keeps_open_rows_only(dir, counters));
        joined_.children.push_back(DirectoryJoiner(child, *own).table());
        tables[static_cast<std::size_t>(level - levels.begin())] = own;
      } else if (levels.empty() || child.name() != parameter_changes_name) {
        add(child);
      }
    }
    add_ranks_of_set_values();
    if (!tables.empty() && std::ranges::count(tables, nullptr) == 0) complete_joined_log(joined_, dir, tables);
  }

  Pinned table() && {
    table_.complete(joined_);
    return std::move(joined_);
  }

 private:
  // A value of which each rank has its own.
  struct Stacked {
    std::string name;
    std::map<std::size_t, std::size_t> rows;  // by rank
    Pinned ranks;
  };

  void add(const SharedNode& node) {
    std::vector<Pinned>& children = joined_.children;
    if (node.kind() == Kind::none) {
      children.push_back(value_or_failure(node, []() -> std::shared_ptr<const Source> {
        fail(Errc::wrong_type, "the ranks disagree on whether it is a value, a directory or a plain file");
      }));
    } else if (table_.includes(node)) {
      children.push_back(node.kind() == Kind::value ? table_.column(node) : directory_of_columns(node));
      has_other_rows_ = true;
    } else if (node.kind() == Kind::directory) {
      children.emplace_back(node.blank()).source = std::make_shared<LazyJoin>(node);
    } else if (const std::vector<Share> shares = node.set_shares(); !shares.empty()) {
      children.push_back(set_value({node.job, node.path, shares}));
    }
  }

  // One that has only placed series is left out of the table as a whole, and so is a table of its own.
  Pinned directory_of_columns(const SharedNode& node) const {
    Pinned dir = DirectoryJoiner(node, table_).joined_;
    const auto is_whole = [](const Pinned& child) { return child.meta().contains(whole_key); };
    if (dir.children.empty() || !std::ranges::all_of(dir.children, is_whole)) return dir;
    for (Pinned& child : dir.children) {
      Meta meta = child.meta();
      meta.erase("hidden");
      child.set_meta(std::move(meta));
    }
    set_flag(dir, "hidden");
    set_flag(dir, whole_key);
    return dir;
  }

  Pinned set_value(SharedNode node) {
    for (Share& share : node.shares) share.present = share.set;
    if (node.is_placed()) {
      has_other_rows_ = true;
      return value_or_failure(node, [&] { return WholeValue::of_set_value(node); });
    }
    if (of_each_rank_.contains(node.name())) return node.kind() == Kind::file ? files_by_rank(node) : stacked(node);
    const Pinned& first = *node.shares.front().set;
    if (first.kind == Kind::value && !first.outline().shape.empty()) has_other_rows_ = true;
    return with_content_of(node.blank(), first);
  }

  static Pinned files_by_rank(const SharedNode& node) {
    Pinned dir{.name = node.name()};
    for (const Share& share : node.shares)
      dir.children.emplace_back(with_content_of(node.blank(), *share.set)).name = fmt::format("rank-{}", share.rank);
    return dir;
  }

  Pinned stacked(const SharedNode& node) {
    const auto order = std::make_shared<RowOrder>();
    Stacked& noted = stacked_.emplace_back(Stacked{node.name()});
    std::vector<RankValue> parts;
    std::vector<std::size_t> ranks;
    for (const Share& share : node.shares) {
      const std::size_t rows = share.set->outline().rows();
      if (rows != 0) noted.rows[share.rank] = rows;
      order->add(parts.size(), 1, {0, rows});
      parts.push_back({share.rank, share.set});
      ranks.push_back(share.rank);
    }
    noted.ranks = rank_column(std::move(ranks), order);
    Pinned value = stacked_value(node, std::move(parts), order);
    if (node.shares.front().set->outline().shape.empty()) set_flag(value, "datafs.list");
    return value;
  }

  // One column `rank` serves only if it is true of all rows in the directory.
  void add_ranks_of_set_values() {
    if (stacked_.empty()) return;
    const auto is_as_first = [&](const Stacked& value) { return value.rows == stacked_.front().rows; };
    if (!has_other_rows_ && std::ranges::all_of(stacked_, is_as_first))
      return add_first(joined_, stacked_.front().ranks);
    for (Stacked& value : stacked_) {
      value.ranks.name = value.name + ".rank";
      value.ranks.set_meta(Meta::Object{{"hidden", true}});
      if (joined_.find(value.ranks.name) == nullptr) joined_.children.push_back(std::move(value.ranks));
    }
  }

  Pinned joined_;
  const RankTable& table_;
  std::set<std::string> of_each_rank_;
  std::vector<Stacked> stacked_;
  bool has_other_rows_ = false;
};

}  // namespace

Pinned joined_directory(const SharedNode& dir) {
  return doing("read", dir.label(), [&] {
    const RankTable table(dir, {});
    return DirectoryJoiner(dir, table).table();
  });
}

}  // namespace datafs::detail
