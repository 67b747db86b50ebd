#include "datafs/query/detail/pool.hpp"

#include <algorithm>

#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/grouping.hpp"
#include "datafs/table/detail/partials.hpp"
#include "datafs/table/detail/select.hpp"

namespace datafs::detail {
namespace {

bool holds_reals(const Table& table, const std::string& name) {
  return is_real(table.source(table.position(name)).outline().dtype);
}

void warn_of_mixed_column(const Files& files, const std::string& name) {
  files.warn(fmt::format("'{}' is left out: it is not real numbers in every path, but text or complex in some", name));
}

// The names among `wanted` that there are.
std::vector<std::string> present_in(const std::vector<std::string>& all, std::vector<std::string> wanted) {
  if (wanted.empty()) return wanted;
  const ColumnFinder finder(all);
  std::erase_if(wanted, [&](const std::string& name) { return finder.find(name).empty(); });
  return wanted;
}

}  // namespace

std::vector<std::string> reduced_names(const Table& table, GroupOptions options) {
  const bool any_named = !options.columns.empty();
  options.columns = present_in(table.names(), options.columns);
  std::vector<std::string> names;
  if (any_named && options.columns.empty()) return names;
  for (const std::size_t c : columns_to_reduce(table, options)) names.push_back(table.source(c).name);
  return names;
}

Table with_keys(const Table& table, const std::vector<std::string>& keys, const std::string& label, const Array& path) {
  Table keyed = table;
  if (!label.empty() && !table.contains(label)) {
    std::vector<std::string> names = table.names();
    names.insert(names.begin(), label);
    keyed = table.with_column(label, path).select(names);
  }
  for (const std::string& key : keys) {
    if (!keyed.contains(key) && (!label.empty() || !is_source_name(key)))
      keyed = keyed.with_column(key, std::numeric_limits<float>::quiet_NaN());
  }
  return table.columns() == 0 ? keyed.slice(0, 0) : keyed;
}

void PartialPool::add(const Table& table, const std::vector<std::string>& extra) {
  constexpr std::size_t rows_worth_merging = 1 << 16;
  std::vector<std::string> columns = reduces_columns ? reduced_names(table, options_) : std::vector<std::string>();
  for (const std::string& name : table.names()) {
    if (!holds_reals(table, name)) not_real_.insert(name);
  }
  std::erase_if(columns, [&](const std::string& name) {
    if (holds_reals(table, name)) return false;
    if (std::ranges::count(options_.columns, name) != 0)
      fail(Errc::wrong_type, "'{}' does not hold real numbers", name);
    return true;
  });
  for (const std::string& name : extra) std::erase(columns, name);
  for (const std::string& name : columns) {
    if (seen_.insert(name).second) columns_.push_back(name);
  }
  columns.insert(columns.end(), extra.begin(), extra.end());
  rows_ += parts_.emplace_back(partial_results(table, {options_.by, options_.reducers, columns})).rows();
  if (rows_ < 2 * rows_when_merged_ + rows_worth_merging) return;
  parts_ = {take()};
  rows_ = rows_when_merged_ = parts_.front().rows();
}

Table PartialPool::take() {
  rows_ = rows_when_merged_ = 0;
  if (parts_.size() == 1) return std::exchange(parts_, {}).front();
  const Table stacked = stack_keyed(std::exchange(parts_, {}), options_.by);
  return merged_partials(stacked, options_.by);
}

std::vector<std::string> PartialPool::columns(const Files& files) const {
  std::vector<std::string> all = columns_;
  std::erase_if(all, [&](const std::string& name) {
    if (not_real_.contains(name)) warn_of_mixed_column(files, name);
    return not_real_.contains(name);
  });
  if (options_.columns.empty()) return all;
  std::vector<std::string> in_order;
  for (const std::size_t c : select_columns(all, present_in(all, options_.columns))) in_order.push_back(all[c]);
  return in_order;
}

// Few rows are held and reduced as one table, so that they give the very bits that `group` gives.
void Pool::add(const Table& table) {
  constexpr std::size_t most_held_elements = 1 << 20;
  if (partials_) return partials_->add(table);
  const std::vector<std::string> names = reduced_names(table, options_);
  can_merge_ = can_merge_ && std::ranges::all_of(options_.reducers, can_merge) &&
               std::ranges::all_of(names, [&](const std::string& name) { return holds_reals(table, name); });
  const bool is_first = held_.empty();
  held_.push_back(table.loaded());
  for (std::size_t c = 0; c < table.columns(); ++c)
    held_elements_ += std::max(table.rows(), count_of(table.source(c).outline().shape));
  if (is_first || !can_merge_ || held_elements_ <= most_held_elements) return;
  partials_.emplace(options_);
  for (const Table& one : std::exchange(held_, {})) partials_->add(one);
}

Table Pool::result(Warnings& doubts) {
  if (partials_) return final_results(partials_->take(), {options_.by, options_.reducers, partials_->columns(files_)});
  const Table stacked = held_.size() == 1 ? held_.front() : stack_keyed(held_, options_.by);
  const std::vector<std::string> kept = reduced_names(stacked, options_);
  std::set<std::string> accounted_for(kept.begin(), kept.end());
  for (const Table& one : std::exchange(held_, {})) {
    for (const std::string& name : reduced_names(one, options_)) {
      if (accounted_for.insert(name).second && !holds_reals(stacked, name)) warn_of_mixed_column(files_, name);
    }
  }
  return group_with_doubts(stacked, options_, doubts);
}

}  // namespace datafs::detail
