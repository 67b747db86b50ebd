#include "datafs/io/text/stacking.hpp"

#include <algorithm>
#include <set>

#include "datafs/io/text/column.hpp"
#include "datafs/io/text/rows.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/store/limits.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs::detail {
namespace {

std::size_t most_cells(std::size_t text_bytes) {
  return std::max(limits::sparse_cells, limits::sparse_cells_per_byte * text_bytes);
}

class BlockStacker {
 public:
  BlockStacker(const TextContext& context, const Cut& cut, bool strict)
      : context_(context), cut_(cut), strict_(strict) {}

  std::vector<Pinned> stack_all(const ColumnFilter& wanted) {
    std::vector<std::vector<Pinned>> groups;
    const auto heading_of = [&](const TextStretch& stretch) { return cut_.blocks[stretch.block].heading; };
    const std::size_t first_heading =
        cut_.stretches.empty() ? cut_.blocks.back().heading : heading_of(cut_.stretches.front());
    const bool is_one_group = cut_.stretches.empty() || first_heading == heading_of(cut_.stretches.back());
    for (auto begin = cut_.stretches.begin(); begin != cut_.stretches.end() || groups.empty();) {
      const std::size_t heading = groups.empty() ? first_heading : heading_of(*begin);
      const auto end = std::find_if(begin, cut_.stretches.end(),
                                    [&](const TextStretch& next) { return heading_of(next) != heading; });
      groups.push_back(read_group(cut_.headings[heading], {begin, end}, is_one_group ? wanted : nullptr));
      begin = end;
    }
    std::vector<Pinned> columns = is_one_group ? std::move(groups.front()) : stacked(std::move(groups));
    for (Pinned& column : columns) {
      if (const auto role = cut_.roles.find(column.name); role != cut_.roles.end()) declare(column, role->second);
    }
    const std::optional<Array> blocks = block_marks();
    if (cut_.has_values_per_frame) mark_values_of_frames(columns, blocks ? name_beside(columns, cut_.counter) : "");
    add_marks(columns, cut_.counter, blocks, cut_.counter_role);
    if (blocks && blocks->dtype() != DType::string && cut_.counter_role != Role::part)
      add_meta(columns.back(), numbered_key, true);
    add_marks(columns, "stage", stage_marks(), Role::part);
    return columns;
  }

 private:
  static std::string name_beside(const std::vector<Pinned>& columns, std::string name) {
    while (std::ranges::count(columns, name, &Pinned::name) != 0) name.insert(0, "_");
    return name;
  }

  static void add_meta(Pinned& column, std::string_view key, Meta value) {
    Meta meta = column.meta();
    meta.set(key, std::move(value));
    column.set_meta(std::move(meta));
  }

  void mark_values_of_frames(std::vector<Pinned>& columns, const std::string& frames) const {
    for (Pinned& column : columns) {
      if (key_names_.contains(column.name)) add_meta(column, per_frame_key, frames);
    }
  }

  void add_marks(std::vector<Pinned>& columns, const std::string& name, const std::optional<Array>& marks,
                 std::optional<Role> role) const {
    if (!marks) return;
    columns.push_back(Pinned::value(name_beside(columns, name), for_each_row(*marks, rows_of_stretch_)));
    if (role) declare(columns.back(), *role);
  }

  // `values` has a row for each stretch.
  static Array for_each_row(const Array& values, std::span<const std::size_t> rows_of_stretch) {
    std::vector<std::size_t> order;
    for (std::size_t i = 0; i < rows_of_stretch.size(); ++i) order.insert(order.end(), rows_of_stretch[i], i);
    return values.take(order);
  }

  // Any column may show that commas are decimal marks, and so decide how the others are read.
  bool may_have_decimal_commas(const Heading& heading, std::span<const TextStretch> stretches) const {
    return heading.separator != ',' && !context_.options().decimal &&
           std::ranges::any_of(stretches, [&](const TextStretch& stretch) {
             const bool has_comma = stretch.text.find(',') != std::string_view::npos;
             context_.let_go(stretch.text);
             return has_comma;
           });
  }

  // A long text counts as several cells.
  void count_key_cells(std::span<const TextStretch> stretches, std::span<const std::size_t> rows_of_stretch) {
    constexpr std::size_t bytes_of_a_cell = 32;
    for (std::size_t i = 0; i < stretches.size(); ++i) {
      for (const TextField& key : cut_.blocks[stretches[i].block].keys)
        key_cells_ += rows_of_stretch[i] * (1 + key.raw.size() / bytes_of_a_cell);
    }
    if (key_cells_ > most_cells(context_.text.size()))
      fail(Errc::too_large, "its blocks have too many values of their own to repeat those in each row");
  }

  std::vector<Pinned> read_group(const Heading& heading, std::span<const TextStretch> stretches,
                                 const ColumnFilter& wanted) {
    RowRequest request{heading, stretches, {}, strict_};
    const bool takes_all = !wanted || may_have_decimal_commas(heading, stretches);
    for (const TextColumn& column : heading.columns) request.wanted.push_back(takes_all || wanted(column.name));
    if (!request.wanted.empty() && std::ranges::count(request.wanted, true) == 0)
      request.wanted[0] = true;  // to count the rows
    ReadRows read = read_rows(context_, request);
    for (std::size_t c = 0; c < read.columns.size(); ++c) {
      if (!request.wanted[c]) read.columns[c].kind = Kind::none;
    }
    count_key_cells(stretches, read.rows_of_stretch);
    for (std::size_t k = heading.keys.size(); k-- > 0;) {
      std::vector<TextField> fields;
      for (const TextStretch& stretch : stretches) fields.push_back(cut_.blocks[stretch.block].keys.at(k));
      const std::string name = name_beside(read.columns, heading.keys[k]);
      key_names_.insert(name);
      const Array keys = FieldReader(context_, heading).read(fields, {.name = name}).array;
      read.columns.insert(read.columns.begin(), Pinned::value(name, for_each_row(keys, read.rows_of_stretch)));
    }
    rows_of_stretch_.insert(rows_of_stretch_.end(), read.rows_of_stretch.begin(), read.rows_of_stretch.end());
    return std::move(read.columns);
  }

  std::vector<Pinned> stacked(std::vector<std::vector<Pinned>> groups) const {
    std::vector<Table> tables;
    std::set<std::string> names;
    std::size_t rows = 0;
    for (std::vector<Pinned>& group : groups) {
      for (const Pinned& column : group) names.insert(column.name);
      rows += tables.emplace_back(Table::of_values(std::move(group))).rows();
    }
    check_sparseness(rows + tables.size() * cells_that_a_block_costs, names.size(), context_.text.size());
    const Table whole = stack(tables);
    std::vector<Pinned> columns;
    for (std::size_t c = 0; c < whole.columns(); ++c) columns.push_back(whole.source(c));
    return columns;
  }

  bool are_told_apart(const TextBlock& a, const TextBlock& b) const {
    return a.heading != b.heading || a.label != b.label || (cut_.counts_every_block && &a != &b);
  }

  // For each stretch, its block's label or number. Nothing if the blocks that have rows are all alike.
  std::optional<Array> block_marks() const {
    std::vector<std::string> labels;
    std::vector<std::int64_t> numbers;
    const TextBlock* last = nullptr;
    for (const TextStretch& stretch : cut_.stretches) {
      const TextBlock& block = cut_.blocks[stretch.block];
      const bool is_new = last == nullptr || (!block.resumes && are_told_apart(*last, block));
      numbers.push_back((last == nullptr ? 0 : numbers.back()) + (is_new ? 1 : 0));
      labels.push_back(block.label);
      last = &block;
    }
    if (numbers.empty() || numbers.back() == 1) return std::nullopt;
    return labels.front().empty() ? Array(std::move(numbers)) : Array(labels);
  }

  std::optional<Array> stage_marks() const {
    if (cut_.stretches.empty() || cut_.stretches.back().stage == 1) return std::nullopt;
    std::vector<std::int64_t> stages(cut_.stretches.size());
    std::ranges::transform(cut_.stretches, stages.begin(), &TextStretch::stage);
    return Array(std::move(stages));
  }

  static constexpr std::size_t cells_that_a_block_costs = 32;

  const TextContext& context_;
  const Cut& cut_;
  const bool strict_;
  std::vector<std::size_t> rows_of_stretch_;
  std::set<std::string> key_names_;
  std::size_t key_cells_ = 0;
};

}  // namespace

std::vector<Pinned> stack_blocks(const TextContext& context, const Cut& cut, const ColumnFilter& wanted, bool strict) {
  return BlockStacker(context, cut, strict).stack_all(wanted);
}

void check_sparseness(std::size_t rows, std::size_t columns, std::size_t text_bytes) {
  if (rows * columns <= most_cells(text_bytes)) return;
  fail(Errc::too_large,
       "its names keep changing, so that it would be a table of {} rows and {} columns, nearly all missing", rows,
       columns);
}

}  // namespace datafs::detail
