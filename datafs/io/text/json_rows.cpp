#include "datafs/io/text/json_rows.hpp"

#include <algorithm>
#include <unordered_set>

#include "datafs/io/format.hpp"
#include "datafs/io/text/json_column.hpp"
#include "datafs/io/text/names.hpp"
#include "datafs/io/text/stacking.hpp"
#include "datafs/stats/detail/parallel.hpp"

namespace datafs::detail {
namespace {

bool is_all_null(const Array& array) {
  return array.dtype() == DType::float64 && std::ranges::all_of(array.numbers<double>(), is_gap<double>);
}

}  // namespace

void JsonRows::add(JsonScanner& scanner) {
  place_ = 0;
  add_members(scanner, top);
  ++rows_;
}

void JsonRows::abandon() {
  for (const Seen& seen : std::span(seen_).first(place_)) {
    std::vector<Cell>& cells = columns_[seen.column].cells;
    if (!cells.empty() && cells.back().row == rows_) cells.pop_back();
  }
  place_ = 0;
}

void JsonRows::add_members(JsonScanner& scanner, std::size_t parent) {
  scanner.object([&](std::string_view key) {
    const std::size_t column = column_of(key, parent);
    if (scanner.peek() == '{') return add_members(scanner, column);
    std::vector<Cell>& cells = columns_[column].cells;
    if (!cells.empty() && cells.back().row == rows_) {
      cells.pop_back();
      if (repeated_key_.empty()) repeated_key_ = key;
    }
    cells.push_back({rows_, scanner.value()});
  });
}

std::size_t JsonRows::column_of(std::string_view key, std::size_t parent) {
  if (place_ == seen_.size() || seen_[place_].parent != parent || seen_[place_].key != key) {
    constexpr std::size_t longest_name = 4096;
    std::string name = parent == top ? unescaped(key) : columns_[parent].name + '/' + unescaped(key);
    if (name.size() > longest_name) throw NotJson{key.data(), "a shorter name"};
    const auto [known, is_new] = by_name_.try_emplace(name, columns_.size());
    if (is_new) columns_.push_back({std::move(name)});
    seen_.resize(std::max(seen_.size(), place_ + 1));
    seen_[place_] = {key, parent, known->second};
  }
  return seen_[place_++].column;
}

Pinned JsonRows::directory(const TextContext& context, std::span<const JsonRows> parts) {
  // A column's cells in one part, and the rows before that part.
  using Piece = std::pair<const Column*, std::size_t>;
  std::vector<std::vector<Piece>> pieces;
  std::unordered_map<std::string_view, std::size_t> positions;
  std::unordered_set<std::string_view> objects;
  std::size_t rows = 0;
  for (const JsonRows& part : parts) {
    for (const Column& column : part.columns_) {
      if (column.cells.empty()) continue;
      const auto [known, is_new] = positions.try_emplace(column.name, pieces.size());
      (is_new ? pieces.emplace_back() : pieces[known->second]).emplace_back(&column, rows);
      for (std::size_t slash = 0; (slash = column.name.find('/', slash + 1)) != std::string::npos;)
        objects.insert(std::string_view(column.name).substr(0, slash));
    }
    rows += part.rows_;
  }
  if (const auto part = std::ranges::find_if(parts, [](const JsonRows& one) { return !one.repeated_key_.empty(); });
      part != parts.end())
    context.warn(part->repeated_key_.data(), "{} occurs twice in a row, and the last one counts",
                 abridged(part->repeated_key_, 60));
  check_sparseness(rows, pieces.size(), context.text.size());

  std::vector<std::string> names;
  names.reserve(pieces.size());
  for (const std::vector<Piece>& own : pieces) names.push_back(own.front().first->name);
  // Row by row, for so many columns that follow each other.
  const auto cells_of = [&](std::size_t first, std::size_t width) {
    std::vector<std::string_view> cells(rows * width);
    for (std::size_t c = 0; c < width; ++c) {
      for (const auto& [column, before] : pieces[first + c]) {
        for (const Cell& cell : column->cells) cells[(before + cell.row) * width + c] = cell.text;
      }
    }
    return cells;
  };
  // Keys such as `m[0]` and `m[1]` are how we write a tensor.
  const std::vector<TextColumn> groups = columns_named(names);
  std::vector<std::vector<std::pair<std::string, JsonColumn>>> made(groups.size());
  const auto convert = [&](std::size_t g) {
    const TextColumn& group = groups[g];
    const std::size_t width = count_of(group.cell);
    Shape shape = group.cell;
    shape.insert(shape.begin(), rows);
    const bool is_tensor = !group.cell.empty() && !positions.contains(group.name);
    if (const auto tensor = is_tensor ? json_tensor(cells_of(group.first_field, width), shape) : std::nullopt) {
      made[g].emplace_back(group.name, JsonColumn{*tensor});
      return;
    }
    for (std::size_t c = group.first_field; c < group.first_field + width; ++c)
      made[g].emplace_back(names[c], json_column(cells_of(c, 1)));
  };
  if (parts.size() > 1) parallel_for(groups.size(), convert);
  std::vector<Pinned> values;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    if (parts.size() <= 1) convert(g);
    for (const auto& [name, column] : made[g]) {
      if (!objects.contains(name) || !is_all_null(column.array)) values.push_back(Pinned::value(name, column.array));
      warn_of_odd_value(context, name, column.odd);
    }
  }
  return tree_of(std::move(values));
}

void warn_of_odd_value(const TextContext& context, const std::string& name, std::string_view odd) {
  if (!odd.empty())
    context.warn(odd.data(), "'{}' is read as text, because no one type and shape holds {} and its other values", name,
                 abridged(odd, 40));
}

}  // namespace datafs::detail
