#include "datafs/io/ranks/stacking.hpp"

#include <algorithm>

#include "datafs/store/builder.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs::detail {
namespace {

// An outline without rows. A value that has none says nothing of the type, unless all are so.
Outline outline_for_all(std::span<const RankValue> parts) {
  std::vector<RankValue> telling(parts.begin(), parts.end());
  std::erase_if(telling, [](const RankValue& part) { return part.value == nullptr; });
  if (telling.empty()) return {DType::float64, {0}};
  const RankValue any = telling.front();
  std::erase_if(telling, [](const RankValue& part) { return part.value->outline().rows() == 0; });
  const RankValue first = telling.empty() ? any : telling.front();
  Outline common = first.value->outline();
  bool has_one_type = true;
  for (const RankValue& part : telling) {
    const Outline own = part.value->outline();
    if (own.cell() != common.cell() || (own.dtype == DType::string) != (common.dtype == DType::string)) {
      fail(Errc::wrong_shape, "its rows are {} {} on rank {}, and {} {} on rank {}", to_string(common.dtype),
           to_string(common.cell()), first.rank, to_string(own.dtype), to_string(own.cell()), part.rank);
    }
    has_one_type = has_one_type && own.dtype == common.dtype;
  }
  const auto rows_of_part = [&](std::size_t i) { return some_rows_of(*telling[i].value, 0, SIZE_MAX); };
  if (!has_one_type) common.dtype = common_outline(telling.size(), rows_of_part).dtype;
  if (common.shape.empty()) common.shape.push_back(0);
  return common;
}

class StackedRanks final : public JoinedSource {
 public:
  StackedRanks(const SharedNode& node, std::vector<RankValue> parts, std::shared_ptr<const RowOrder> order)
      : job_(node.job), parts_(std::move(parts)), order_(std::move(order)), outline_(outline_for_all(parts_)) {
    outline_.shape.front() = order_->size();
  }

  Outline outline() const override { return outline_; }
  bool reads_in_part() const override {
    return std::ranges::all_of(
        parts_, [](const RankValue& part) { return part.value == nullptr || is_read_in_part(*part.value); });
  }

  // It reads one range of each part, puts those end to end, and picks from them.
  Array rows(std::size_t begin, std::size_t end) const override {
    const std::vector<RowOrder::Origin> origins = order_->origins(begin, end);
    std::vector<RowRange> wanted(parts_.size(), {SIZE_MAX, 0});
    for (const auto [part, row] : origins) wanted[part] = {std::min(wanted[part].begin, row), row + 1};
    Builder all(outline_.dtype, outline_.cell());
    std::vector<std::size_t> starts;
    starts.reserve(parts_.size());
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      starts.push_back(all.rows());
      const Pinned* value = parts_[part].value;
      RowRange& range = wanted[part];
      if (range.end != 0) range.end = value != nullptr ? std::min(range.end, value->outline().rows()) : 0;
      if (range.begin < range.end) all.append(in_common_type(some_rows_of(*value, range.begin, range.end)));
    }
    std::vector<std::size_t> picks;
    picks.reserve(origins.size());
    for (const auto [part, row] : origins)
      picks.push_back(row < wanted[part].end ? starts[part] + row - wanted[part].begin : Array::no_row);
    return all.pin().take(picks);
  }

 private:
  Array in_common_type(const Array& rows) const {
    return rows.dtype() == outline_.dtype ? rows : part_as(rows, outline_.dtype, outline_.cell()).value();
  }

  std::shared_ptr<const JobTrees> job_;
  std::vector<RankValue> parts_;
  std::shared_ptr<const RowOrder> order_;
  Outline outline_;
};

class RanksOfRows final : public Source {
 public:
  RanksOfRows(std::vector<std::size_t> ranks, std::shared_ptr<const RowOrder> order)
      : ranks_(std::move(ranks)), order_(std::move(order)) {}

  Outline outline() const override { return {DType::int64, {order_->size()}}; }
  Array elements() const override { return rows(0, order_->size()); }
  Array rows(std::size_t begin, std::size_t end) const override {
    std::vector<std::int64_t> ranks;
    for (const RowOrder::Origin origin : order_->origins(begin, end))
      ranks.push_back(static_cast<std::int64_t>(ranks_[origin.part]));
    return {std::move(ranks)};
  }
  bool reads_in_part() const override { return true; }

 private:
  std::vector<std::size_t> ranks_;
  std::shared_ptr<const RowOrder> order_;
};

}  // namespace

void RowOrder::add(std::size_t first_part, std::size_t parts, RowRange rows) {
  if (parts == 0 || rows.begin >= rows.end) return;
  Turns* last = turns_.empty() ? nullptr : &turns_.back();
  if (last != nullptr && last->first_part == first_part && last->parts == parts && last->rows.end == rows.begin) {
    last->rows.end = rows.end;
  } else {
    turns_.push_back({size_, first_part, parts, rows});
  }
  size_ += parts * (rows.end - rows.begin);
}

std::optional<std::size_t> RowOrder::find(std::size_t part, std::size_t row) const {
  for (const Turns& turns : turns_) {
    if (part >= turns.first_part && part < turns.first_part + turns.parts && row < turns.rows.end)
      return turns.start + (std::max(row, turns.rows.begin) - turns.rows.begin) * turns.parts;
  }
  return std::nullopt;
}

std::vector<RowOrder::Origin> RowOrder::origins(std::size_t begin, std::size_t end) const {
  end = std::min(end, size_);
  std::vector<Origin> found;
  found.reserve(end - std::min(begin, end));
  auto next = std::ranges::upper_bound(turns_, begin, {}, &Turns::start);
  for (std::size_t position = begin; position < end; ++position) {
    if (next != turns_.end() && next->start == position) ++next;
    const Turns& turns = *std::prev(next);
    const std::size_t within = position - turns.start;
    found.push_back({turns.first_part + within % turns.parts, turns.rows.begin + within / turns.parts});
  }
  return found;
}

Pinned stacked_value(const SharedNode& node, std::vector<RankValue> parts, std::shared_ptr<const RowOrder> order) {
  return value_or_failure(node,
                          [&] { return std::make_shared<StackedRanks>(node, std::move(parts), std::move(order)); });
}

Pinned rank_column(std::vector<std::size_t> ranks, std::shared_ptr<const RowOrder> order) {
  Pinned column{.name = "rank", .kind = Kind::value};
  column.source = std::make_shared<RanksOfRows>(std::move(ranks), std::move(order));
  declare(column, Role::part);
  return column;
}

void add_first(Pinned& dir, Pinned child) {
  while (dir.find(child.name) != nullptr) child.name.insert(0, "_");
  dir.children.insert(dir.children.begin(), std::move(child));
}

}  // namespace datafs::detail
