#include "datafs/table/detail/stacker.hpp"

#include <algorithm>

#include "datafs/table/detail/batches.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs::detail {

// A column of pieces. The rows between them are missing.
class Stacker::Stacked final : public Source {
 public:
  Stacked(std::vector<std::pair<RowRange, Piece>> pieces, std::size_t rows) : pieces_(std::move(pieces)) {
    outline_ = pieces_.front().second->outline();
    const auto is_alike = [&](const auto& piece) {
      const Outline own = piece.second->outline();
      return own.dtype == outline_.dtype && own.cell() == outline_.cell();
    };
    if (!std::ranges::all_of(pieces_, is_alike))
      outline_ = common_outline(pieces_.size(), [&](std::size_t i) { return pieces_[i].second->elements(); });
    outline_.shape.front() = rows;
  }

  Outline outline() const override { return outline_; }
  bool reads_in_part() const override { return true; }
  std::vector<RowRange> missing_rows() const override { return missing_row_marks().ranges(); }

  RowMarks missing_row_marks() const override {
    RowMarker marks;
    if (!has_nan(outline_.dtype))
      for_each_batch([&](std::size_t first, const Array& part) { mark(marks, first, part); });
    return marks.pin();
  }

  Array rows(std::size_t begin, std::size_t end) const override {
    end = std::min(end, outline_.rows());
    begin = std::min(begin, end);
    Builder all(outline_.dtype, outline_.cell());
    auto next = std::ranges::upper_bound(pieces_, begin, {}, [](const auto& piece) { return piece.first.end; });
    for (; next != pieces_.end() && next->first.begin < end; ++next) {
      const auto& [place, piece] = *next;
      const std::size_t from = std::max(begin, place.begin), to = std::min(end, place.end);
      Array part = converted(piece->rows(from - place.begin, to - place.begin));
      if (to - from == end - begin) return part;
      all.append_missing(from - begin - all.rows());
      all.append(part);
    }
    all.append_missing(end - begin - all.rows());
    return all.pin();
  }

  Array elements() const override {
    if (outline_.dtype == DType::string || outline_.rows() <= batch_rows) return rows(0, outline_.rows());
    LargeArray all(outline_.dtype, outline_.shape);
    char* out = all.data();
    RowMarker marks;
    for_each_batch([&](std::size_t first, const Array& part) {
      out = std::ranges::copy(part.bytes().view(), out).out;
      mark(marks, first, part);
    });
    return all.array().with_gaps(marks.pin());
  }

 private:
  static void mark(RowMarker& marks, std::size_t first, const Array& part) {
    if (!part.has_missing_rows()) return;
    marks.reserve(first + part.rows());
    marks.mark(part.gaps(), first);
  }

  void for_each_batch(const std::function<void(std::size_t, const Array&)>& use) const {
    const std::size_t step = rows_in_a_batch(count_of(outline_.cell()));
    for (std::size_t first = 0; first < outline_.rows(); first += step) use(first, rows(first, first + step));
  }

  Array converted(const Array& part) const {
    if (part.dtype() == outline_.dtype && part.cell() == outline_.cell()) return part;
    if (auto same = part_as(part, outline_.dtype, outline_.cell())) return *same;
    fail(Errc::damaged, "its rows have changed since they were first read");
  }

  std::vector<std::pair<RowRange, Piece>> pieces_;
  Outline outline_;
};

Stacker::Part Stacker::prepare(const Table& table) {
  Part part{.rows = table.rows()};
  for (std::size_t c = 0; c < table.columns(); ++c)
    part.columns.push_back({table.source(c).name, table.source(c).shared_meta, spool_.keep(table, c)});
  return part;
}

void Stacker::add(const Part& part) {
  for (const auto& [name, meta, piece] : part.columns) {
    const auto [position, is_new] = positions_.try_emplace(name, columns_.size());
    if (is_new) columns_.push_back({{.name = name, .kind = Kind::value, .shared_meta = meta}});
    Column& column = columns_[position->second];
    if (part.rows != 0 || is_new) column.pieces.emplace_back(RowRange{rows_, rows_ + part.rows}, piece);
    if (!meta || (!meta->contains("unit") && !meta->contains("edges"))) continue;
    if (!column.described) column.described = meta;
    if (const auto why = why_incomparable(*column.described, *meta))
      throw Error(Errc::wrong_type, "stack the column", name, *why);
  }
  rows_ += part.rows;
}

Table Stacker::finish() {
  constexpr std::size_t most_loaded_elements = std::size_t{1} << 19;
  std::vector<Pinned> values;
  std::size_t elements = 0;
  for (Column& column : std::exchange(columns_, {})) {
    column.value.source = doing("stack the column", column.value.name,
                                [&] { return std::make_shared<Stacked>(std::move(column.pieces), rows_); });
    elements += count_of(column.value.outline().shape);
    values.push_back(std::move(column.value));
  }
  const Table all = Table::of_values(std::move(values));
  return elements <= most_loaded_elements ? all.loaded() : all;
}

}  // namespace datafs::detail
