#include "datafs/io/ranks/rank_table.hpp"

#include <queue>

#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/io/ranks/marks.hpp"
#include "datafs/io/ranks/whole.hpp"
#include "datafs/model/detail/roles.hpp"

namespace datafs::detail {
namespace {

std::size_t length_of_series(const Pinned* value) {
  if (value == nullptr || value->kind != Kind::value) return 0;
  const Outline outline = value->outline();
  return outline.shape.empty() ? 0 : outline.rows();
}

std::size_t count_in(RowRange rows) { return rows.end - rows.begin; }

bool has_appended_rows(const Pinned& node) {
  return (node.meta().contains(series_key) && length_of_series(&node) != 0) ||
         std::ranges::any_of(node.children, has_appended_rows);
}

// A level's column may not have been appended to yet.
bool is_column_of_level(const SharedNode& node) {
  return node.kind() == Kind::value && !node.shares.front().either().outline().shape.empty();
}

bool names_a_step(const SharedNode& node) {
  return node.is_series() && (is_counter_name(node.name()) || declared_role(node.blank()) == Role::index);
}

}  // namespace

RankTable::RankTable(const SharedNode& dir, const std::vector<std::string>& levels, bool keeps_open_rows_only)
    : job_(dir.job), path_(dir.path), keeps_open_rows_only_(keeps_open_rows_only) {
  for (const StretchTrees& stretch : job_->stretches) {
    stretches_.push_back({{parts_.size(), parts_.size() + stretch.ranks.size()}});
    for (std::size_t rank = 0; rank < stretch.ranks.size(); ++rank) parts_.push_back({stretches_.size() - 1, rank});
  }
  find_columns(dir, !levels.empty());
  if (columns_.empty()) return;
  find_counters(levels);
  for (const Share& share : dir.shares) {
    RowRange& rows = parts_[part_of(share)].rows;
    const Meta& carried = share.either().meta()[carried_key];
    if (!carried.is_null()) rows.begin = std::min(carried.as<std::size_t>(), rows.end);
  }
  RowOrder by_rank, by_step;
  for (std::size_t number = 0; number < stretches_.size(); ++number) join_stretch(number, by_rank, by_step);
  by_rank_ = std::make_shared<const RowOrder>(std::move(by_rank));
  by_step_ = std::make_shared<const RowOrder>(std::move(by_step));
  const auto is_one_for_all_ranks = [&](const SharedNode& column) {
    return column.is_placed() || std::ranges::count(counters_, column.path, &SharedNode::path) != 0 ||
           (conventional_role(column.name()) == Role::index && ranks_agree_in(column));
  };
  const bool steps_agree = counters_.empty() || std::ranges::all_of(stretches_, &JoinedStretch::is_in_step);
  has_row_per_rank_ = !steps_agree || std::ranges::none_of(columns_, &SharedNode::is_placed) ||
                      !std::ranges::all_of(columns_, is_one_for_all_ranks);
}

bool RankTable::ranks_agree_in(const SharedNode& column) const {
  const std::vector<RankValue> values = values_of(column);
  const auto rows_of = [&](std::size_t part) {
    const RowRange rows = parts_[part].rows;
    return values[part].value != nullptr ? some_rows_of(*values[part].value, rows.begin, rows.end) : Array();
  };
  for (const JoinedStretch& stretch : stretches_) {
    const Array model = rows_of(stretch.lowest);
    for (std::size_t part = stretch.lowest + 1; part < stretch.parts.end; ++part) {
      if (values[part].value != nullptr && rows_of(part) != model) return false;
    }
  }
  return true;
}

void RankTable::find_columns(const SharedNode& dir, bool is_level) {
  const std::vector<SharedNode> children = dir.children();
  for (const SharedNode& child : children) {
    if (child.is_series() || (is_level && is_column_of_level(child))) add_column(child);
  }
  for (const SharedNode& child : children) {
    if (child.kind() != Kind::directory || columns_.empty() || !(is_level || continues_rows(child))) continue;
    included_.insert(child.path.string());
    find_columns(child, is_level);
  }
}

void RankTable::add_column(const SharedNode& node) {
  included_.insert(node.path.string());
  columns_.push_back(node);
  for (const Share& share : node.shares) {
    Part& part = parts_[part_of(share)];
    part.rows.end = std::max(part.rows.end, length_of_series(share.present));
    if (!keeps_open_rows_only_)
      part.rows_at_checkpoint = std::max(part.rows_at_checkpoint, length_of_series(share.checkpoint));
    part.has_columns = true;
  }
}

// Whether it is a directory of columns, as `speed` is with `speed/x`, and no table of its own.
bool RankTable::continues_rows(const SharedNode& node) const {
  if (node.kind() == Kind::directory) {
    const auto continues = [&](const SharedNode& child) { return continues_rows(child); };
    return !node.meta().contains("log") && std::ranges::all_of(node.children(), continues);
  }
  const auto is_as_long = [&](const Share& share) {
    return length_of_series(share.present) == parts_[part_of(share)].rows.end;
  };
  return node.is_series() && !names_a_step(node) && std::ranges::all_of(node.shares, is_as_long);
}

// A clock serves only where nothing counts the rows.
void RankTable::find_counters(const std::vector<std::string>& levels) {
  std::vector<Pinned> candidates;
  for (const SharedNode& column : columns_) {
    const Outline outline = column.shares.front().either().outline();
    if (column.path.parent_path() != path_ || outline.shape.size() != 1 || !is_real(outline.dtype)) continue;
    if (!column.is_placed()) candidates.emplace_back(column.blank()).array = Array::blank(outline.dtype, 0);
  }
  for (const std::string& name : levels.empty() ? schema_of(candidates).index : levels) {
    const auto column = std::ranges::find(columns_, path_ / name, &SharedNode::path);
    if (column != columns_.end() && std::ranges::count(candidates, name, &Pinned::name) != 0)
      counters_.push_back(*column);
  }
  counts_steps_ = !levels.empty() || std::ranges::any_of(counters_, names_a_step);
  if (counts_steps_ && levels.empty()) std::erase_if(counters_, std::not_fn(names_a_step));
}

std::vector<RankSteps> RankTable::steps_of(RowRange parts) const {
  std::vector<std::vector<RankValue>> counters;
  counters.reserve(counters_.size());
  for (const SharedNode& counter : counters_) counters.push_back(values_of(counter));
  std::vector<RankSteps> steps;
  for (std::size_t part = parts.begin; part < parts.end; ++part) {
    std::vector<const Pinned*> own;
    own.reserve(counters.size());
    for (const std::vector<RankValue>& counter : counters) own.push_back(counter[part].value);
    steps.emplace_back(own, parts_[part].rows);
  }
  return steps;
}

void RankTable::join_stretch(std::size_t number, RowOrder& by_rank, RowOrder& by_step) {
  JoinedStretch& stretch = stretches_[number];
  const RowRange parts = stretch.parts;
  const std::vector<RankSteps> steps = steps_of(parts);
  if (!job_->stretches[number].is_settled()) {
    if (keeps_open_rows_only_) cut_unless_in_one_parent(parts, steps);
    cut_at_common_step(parts, steps);
  }

  stretch.lowest = parts.begin;
  while (stretch.lowest + 1 < parts.end && count_in(parts_[stretch.lowest].rows) == 0) ++stretch.lowest;
  const RowRange rows = parts_[stretch.lowest].rows;
  const RankSteps& model = steps[stretch.lowest - parts.begin];
  bool take_turns = !model.has_ties();
  for (std::size_t part = parts.begin; part < parts.end; ++part) {
    const RowRange own = parts_[part].rows;
    const bool is_alike = count_in(own) == count_in(rows) && steps[part - parts.begin].begins_as(model, count_in(own));
    if (!is_alike && count_in(own) != 0) stretch.is_in_step = false;
    take_turns = take_turns && is_alike && own.begin == rows.begin;
  }
  if (take_turns) {
    by_rank.add(parts.begin, count_in(parts), rows);
  } else {
    merge_by_step(parts, steps, by_rank);
  }
  by_step.add(stretch.lowest, 1, rows);
  stretch.end_by_rank = by_rank.size();
  stretch.end_by_step = by_step.size();
}

// A rank without rows may be yet to flush them, or may never log this table. A checkpoint that has rows of the table
// shows that it is the latter. Before the first one, so does a table of rank 0 alone when the others have saved theirs.
bool RankTable::waits_for_silent_ranks(RowRange parts) const {
  const std::span<const Part> all = std::span(parts_).subspan(parts.begin, count_in(parts));
  const std::vector<RankTrees>& ranks = job_->stretches[all.front().stretch].ranks;
  if (ranks.front().checkpoint)
    return std::ranges::all_of(all, [](const Part& part) { return part.rows_at_checkpoint <= part.rows.begin; });
  return std::ranges::any_of(all.subspan(1), [&](const Part& part) {
    return part.has_columns || !has_appended_rows(ranks[part.rank].present);
  });
}

void RankTable::cut_at_common_step(RowRange parts, std::span<const RankSteps> steps) {
  const bool waits = waits_for_silent_ranks(parts);
  std::optional<RankSteps::Step> limit;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Part& part = parts_[parts.begin + i];
    const bool is_silent = count_in(part.rows) == 0;
    if (job_->stretches[part.stretch].ranks[i].is_complete || (is_silent && !waits)) continue;
    const RankSteps::Step last = is_silent ? RankSteps::Step() : steps[i].at(part.rows.end - 1);
    if (!limit || RankSteps::is_before(last, *limit)) limit = last;
  }
  for (std::size_t i = 0; limit && i < steps.size(); ++i) {
    Part& part = parts_[parts.begin + i];
    part.rows.end = std::max(steps[i].end_of(*limit), std::min(part.rows_at_checkpoint, part.rows.end));
  }
}

// A rank that has ended the row above has dropped the rows that the others still have.
void RankTable::cut_unless_in_one_parent(RowRange parts, std::span<const RankSteps> steps) {
  const std::span<Part> all = std::span(parts_).subspan(parts.begin, count_in(parts));
  std::set<std::vector<double>> parents;
  for (const Part& part : all) {
    if (count_in(part.rows) == 0) continue;
    const RankSteps::Step first = steps[part.rank].at(part.rows.begin);
    parents.emplace(first.begin(), first.end() - 1);
  }
  if (parents.size() <= 1) return;
  for (Part& part : all) part.rows.end = part.rows.begin;
}

void RankTable::merge_by_step(RowRange parts, std::span<const RankSteps> steps, RowOrder& order) const {
  using Next = RowOrder::Origin;
  const auto step_at = [&](Next next) { return steps[next.part - parts.begin].at(next.row); };
  const auto is_later = [&](Next a, Next b) {
    return std::ranges::equal(step_at(a), step_at(b)) ? a.part > b.part : RankSteps::is_before(step_at(b), step_at(a));
  };
  std::priority_queue<Next, std::vector<Next>, decltype(is_later)> queue(is_later);
  for (std::size_t part = parts.begin; part < parts.end; ++part) {
    if (count_in(parts_[part].rows) != 0) queue.push({part, parts_[part].rows.begin});
  }
  while (!queue.empty()) {
    const auto [part, row] = queue.top();
    queue.pop();
    order.add(part, 1, {row, row + 1});
    if (row + 1 < parts_[part].rows.end) queue.push({part, row + 1});
  }
}

std::vector<RankValue> RankTable::values_of(const SharedNode& node) const {
  std::vector<RankValue> values(parts_.size());
  for (const Share& share : node.shares) values[part_of(share)] = {share.rank, share.present};
  return values;
}

Pinned RankTable::column(const SharedNode& node) const {
  if (!node.is_placed()) return stacked_value(node, values_of(node), has_row_per_rank_ ? by_rank_ : by_step_);
  Pinned whole = value_or_failure(node, [&] { return whole_series(node); });
  if (has_row_per_rank_) {
    set_flag(whole, "hidden");
    set_flag(whole, whole_key);
  }
  return whole;
}

std::shared_ptr<const Source> RankTable::whole_series(const SharedNode& node) const {
  const auto is_block = [](const Share& share) { return share.either().meta().contains(block_key); };
  const RankBlock model = RankBlock::of(std::ranges::find_if(node.shares, is_block)->either()).value();
  const auto whole = std::make_shared<WholeValue>(node, model);
  for (std::size_t number = 0; number < stretches_.size(); ++number) {
    const std::span<const Share> shares = node.of_stretch(number);
    if (shares.empty()) continue;
    const bool is_settled = job_->stretches[number].is_settled();
    RowRange rows = parts_[part_of(shares.front())].rows;
    rows.end = SIZE_MAX;
    for (const Share& share : shares) {
      const RowRange own = parts_[part_of(share)].rows;
      const std::size_t end = std::clamp(length_of_series(share.present), own.begin, own.end);
      if (own.begin != rows.begin || (is_settled && rows.end != SIZE_MAX && end != rows.end)) {
        fail(Errc::wrong_shape, "it has {} rows on rank {}, and {} on rank {}", count_in(rows), shares.front().rank,
             end - own.begin, share.rank);
      }
      rows.end = std::min(rows.end, end);
    }
    StretchBlocks blocks(shares, &Share::present);
    const bool is_yet_to_come = !is_settled && (blocks.has_too_few_cells() || blocks.rank_without_block());
    if (count_in(rows) == 0 || is_yet_to_come) continue;
    if (counts_steps_ && !stretches_[number].is_in_step)
      fail(Errc::wrong_shape, "the ranks have logged their blocks of it at different steps");
    if (!counters_.empty() && number != 0)
      whole->add_missing_rows(stretches_[number - 1].end_by_step - whole->outline().rows());
    whole->add_rows(std::move(blocks), rows);
  }
  return whole;
}

void RankTable::complete(Pinned& dir) const {
  if (columns_.empty() || !has_row_per_rank_) return;
  std::vector<std::size_t> ranks;
  ranks.reserve(parts_.size());
  for (const Part& part : parts_) ranks.push_back(part.rank);
  add_first(dir, rank_column(std::move(ranks), by_rank_));
  if (std::ranges::none_of(columns_, &SharedNode::is_placed)) return;
  Pinned steps{.name = std::string(whole_key)};
  set_flag(steps, "hidden");
  for (const SharedNode& node : columns_) {
    if (node.path.parent_path() != path_ || node.is_placed() ||
        node.shares.front().either().outline().shape.size() != 1)
      continue;
    set_flag(steps.children.emplace_back(stacked_value(node, values_of(node), by_step_)), whole_key);
  }
  if (dir.find(steps.name) == nullptr) dir.children.push_back(std::move(steps));
}

std::size_t RankTable::position_of(const Share& share, std::size_t row) const {
  if (columns_.empty()) return 0;
  const JoinedStretch& stretch = stretches_[share.stretch];
  if (!has_row_per_rank_) return by_step_->find(stretch.lowest, row).value_or(stretch.end_by_step);
  return by_rank_->find(part_of(share), row).value_or(stretch.end_by_rank);
}

std::size_t RankTable::rows_per_step(std::size_t position) const {
  const auto stretch = std::ranges::upper_bound(stretches_, position, {}, &JoinedStretch::end_by_rank);
  if (!has_row_per_rank_ || stretch == stretches_.end()) return 1;
  const std::span<const Part> all = std::span(parts_).subspan(stretch->parts.begin, count_in(stretch->parts));
  return static_cast<std::size_t>(
      std::ranges::count_if(all, [](const Part& part) { return count_in(part.rows) != 0; }));
}

}  // namespace datafs::detail
