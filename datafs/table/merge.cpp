#include "datafs/table/detail/merge.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>

#include "datafs/base/default_floats.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/names.hpp"
#include "datafs/table/detail/stacker.hpp"
#include "datafs/table/detail/units.hpp"
#include "datafs/table/elements.hpp"

namespace datafs::detail {
namespace {

// Keeps what is needed of each run, so that its file can be closed. Only long values stay in their files.
class RunKeeper {
 public:
  Piece keep(const Table& table, std::size_t column, RowRange rows) {
    const Piece whole = table.whole_source(column);
    if (whole && whole->reads_in_part() && may_stay_in_file(*whole)) return window_on(whole, rows);
    return spool_.keep(table.slice(rows.begin, rows.end), column);
  }
  Piece repeat(const Table& table, const Array& label, RowRange rows) {
    const Table labelled = table.slice(rows.begin, rows.end).with_column(table.source(0).name, label);
    return spool_.keep(labelled, 0);
  }
  Pinned keep(Pinned file) {
    if (file.source && !may_stay_in_file(*file.source)) file.source = spool_.keep(file.elements());
    return file;
  }
  void end_run() { open_runs_ += std::exchange(stays_open_, false) ? 1 : 0; }

 private:
  bool may_stay_in_file(const Source& value) {
    constexpr std::size_t least_elements = 1 << 16, most_open_runs = 1024;
    if (open_runs_ == most_open_runs || count_of(value.outline().shape) < least_elements) return false;
    return stays_open_ = true;
  }

  Spool spool_;
  std::size_t open_runs_ = 0;
  bool stays_open_ = false;
};

// Tables end to end, with a first column that says whose each row is.
class LabelledStack {
 public:
  void add(const Table& own, const Array& label, RunKeeper& keeper) {
    constexpr std::size_t elements_at_once = 1 << 18;
    if (own.columns() == 0) return;
    const Table table = in_common_units(own);
    std::size_t largest_cell = 1;
    for (std::size_t c = 0; c < table.columns(); ++c) {
      check_not_hollow(table.source(c));
      largest_cell = std::max(largest_cell, count_of(table.source(c).outline().cell()));
    }
    const std::size_t step = std::max<std::size_t>(1, elements_at_once / largest_cell);
    const Table loaded = table.loaded_for_slices();
    for (std::size_t begin = 0; begin == 0 || begin < table.rows(); begin += step) {
      const RowRange rows{begin, std::min(begin + step, table.rows())};
      Stacker::Part part{.rows = rows.end - begin};
      for (std::size_t c = 0; c < table.columns(); ++c)
        part.columns.push_back({table.source(c).name, table.source(c).shared_meta, keeper.keep(loaded, c, rows)});
      columns_.add(part);
      labels_.add(Stacker::Part{{{"label", nullptr, keeper.repeat(loaded, label, rows)}}, part.rows});
    }
  }

  // Without columns if no table had any.
  Table finish(const std::string& key) {
    Table stacked = columns_.finish();
    if (stacked.columns() == 0) return stacked;
    std::vector<Pinned> values = {labels_.finish().source(0)};
    values.front().name = unused_name(key, {&stacked, 1});
    for (std::size_t c = 0; c < stacked.columns(); ++c) {
      Pinned& column = values.emplace_back(stacked.source(c));
      if (units_.contains(column.name)) label_with_unit(column, *units_.at(column.name));
    }
    return Table::of_values(std::move(values));
  }

 private:
  // A column has the first unit that any table gives it. No rows of `table` have been picked.
  Table in_common_units(const Table& table) {
    std::vector<Pinned> values;
    for (std::size_t c = 0; c < table.columns(); ++c) {
      Pinned& column = values.emplace_back(table.source(c));
      if (!has_unit(column.meta())) continue;
      const Meta& common = *units_.try_emplace(column.name, column.shared_meta).first->second;
      column = in_unit(std::move(column), common);
    }
    return Table::of_values(std::move(values));
  }

  Stacker columns_, labels_;
  std::unordered_map<std::string, std::shared_ptr<const Meta>> units_;
};

void add_columns(const Pinned& node, const std::string& name, std::vector<Pinned>& values) {
  for (Pinned child : node.children) {
    inherit_unit(child, node.meta());
    add_columns(child, name + '/' + child.name, values);
  }
  if (!node.is_directory()) values.emplace_back(node).name = name;
}

void declare_counters_below(Pinned& dir) {
  for (Pinned& child : dir.children) {
    declare_counters(child, dir.meta());
    declare_counters_below(child);
  }
}

// One pass over the runs. A directory counts as columns of the table above it while it is that in every run. If a later
// run shows otherwise, the pass goes on only to find more such directories, and another must follow.
struct MergePass {
  std::set<std::string> own_tables;  // the paths of those directories
  bool must_be_repeated = false;
  RunKeeper keeper;
};

// One directory of all the runs that have it.
class MergedDirectory {
 public:
  explicit MergedDirectory(std::string path) : path_(std::move(path)) {}

  void add(const Pinned& dir, const Array& label, MergePass& pass) {
    keep_common_meta(dir.meta());
    const std::optional<std::size_t> rows = own_rows(dir);
    std::vector<Pinned> values;
    for (const Pinned& node : dir.children) {
      Child& child = child_for(node, rows, pass);
      if (child.own_table) {
        child.own_table->add(node, label, pass);
      } else if (node.kind == Kind::file) {
        Pinned copy = pass.keeper.keep(node);
        copy.name = element_text(label, 0);
        child.names.add(child.copies, std::move(copy));
      } else if (node.is_directory() && !is_columns_of(node, rows)) {
        pass.own_tables.insert(path_ + '/' + node.name);
        pass.must_be_repeated = true;
      } else {
        add_columns(node, node.name, values);
      }
    }
    if (!pass.must_be_repeated) stack_.add(Table::of_values(std::move(values)), label, pass.keeper);
  }

  Pinned finish(const std::string& key) {
    Pinned merged;
    NameSet names;
    Pinned stacked = stack_.finish(key).to_directory();
    for (Pinned& column : stacked.children) names.add(merged, std::move(column));
    for (Child& child : children_) {
      if (!child.own_table && child.kind != Kind::file) continue;
      Pinned other = child.own_table ? child.own_table->finish(key) : std::move(child.copies);
      other.name = child.name;
      names.add(merged, std::move(other));
    }
    merged.set_meta(common_meta_.value_or(Meta::Object()));
    return merged;
  }

 private:
  struct Child {
    std::string name;
    Kind kind;
    std::unique_ptr<MergedDirectory> own_table;
    // A plain file becomes a directory of each run's copy.
    Pinned copies;
    NameSet names;
  };

  Child& child_for(const Pinned& node, std::optional<std::size_t> rows, const MergePass& pass) {
    const auto [position, is_new] = positions_.try_emplace(node.name, children_.size());
    Child& child = is_new ? children_.emplace_back(Child{node.name, node.kind}) : children_[position->second];
    if (child.kind != node.kind) {
      fail(Errc::wrong_type, "'{}' is a {} in one run and a {} in another", node.name, to_string(child.kind),
           to_string(node.kind));
    }
    if (!is_new || !node.is_directory()) return child;
    const std::string path = path_ + '/' + node.name;
    if (pass.own_tables.contains(path) || !is_columns_of(node, rows))
      child.own_table = std::make_unique<MergedDirectory>(path);
    return child;
  }

  // What all the runs agree on. A merged log cannot be resumed.
  void keep_common_meta(const Meta& meta) {
    if (!common_meta_) common_meta_ = meta.items();
    std::erase_if(*common_meta_,
                  [&](const auto& member) { return member.first == "log" || meta[member.first] != member.second; });
  }

  std::string path_;
  std::optional<Meta::Object> common_meta_;
  std::deque<Child> children_;
  std::unordered_map<std::string, std::size_t> positions_;
  LabelledStack stack_;
};

Array label_at(const Array& labels, std::size_t i) { return labels.slice(i, i + 1).reshaped({}); }

}  // namespace

std::optional<std::size_t> own_rows(const Pinned& dir) {
  std::optional<std::size_t> rows;
  for (const Pinned& child : dir.children) {
    if (child.kind == Kind::value && !child.outline().shape.empty())
      rows = std::max(rows.value_or(0), child.outline().rows());
  }
  return rows;
}

bool is_columns_of(const Pinned& node, std::optional<std::size_t> rows) {
  if (!node.is_directory())
    return node.kind == Kind::value && !node.outline().shape.empty() && node.outline().rows() == rows;
  return !node.children.empty() &&
         std::ranges::all_of(node.children, [&](const Pinned& child) { return is_columns_of(child, rows); });
}

Pinned merge_in_turn(const std::function<Pinned(std::size_t)>& tree, const Array& labels, const std::string& key) {
  const DefaultFloats floats;
  for (std::set<std::string> own_tables;;) {
    MergePass pass{std::move(own_tables)};
    MergedDirectory top("");
    for (std::size_t i = 0; i < labels.rows(); ++i) {
      Pinned run = as_directory(tree(i));
      run.expand();
      declare_counters_below(run);
      top.add(run, label_at(labels, i), pass);
      pass.keeper.end_run();
    }
    if (!pass.must_be_repeated) return top.finish(key);
    own_tables = std::move(pass.own_tables);
  }
}

Table stack_in_turn(const std::function<Table(std::size_t)>& table, const Array& labels, const std::string& key) {
  const DefaultFloats floats;
  RunKeeper keeper;
  LabelledStack stack;
  for (std::size_t i = 0; i < labels.rows(); ++i) {
    stack.add(table(i), label_at(labels, i), keeper);
    keeper.end_run();
  }
  return stack.finish(key);
}

Pinned merge_under(std::vector<Pinned> trees, const Array& labels, const std::string& key) {
  if (trees.empty() || trees.size() != labels.rows())
    fail(Errc::wrong_shape, "{} trees have {} sources", trees.size(), labels.rows());
  return merge_in_turn([&](std::size_t i) { return trees[i]; }, labels, key);
}

}  // namespace datafs::detail

namespace datafs {

Pinned merge(std::vector<Pinned> trees, const std::vector<std::string>& sources) {
  return detail::merge_under(std::move(trees), sources, source_column);
}

}  // namespace datafs
