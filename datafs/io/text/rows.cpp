#include "datafs/io/text/rows.hpp"

#include <strings.h>

#include <algorithm>
#include <atomic>

#include "datafs/base/resources.hpp"
#include "datafs/io/text/column.hpp"
#include "datafs/io/text/usual_rows.hpp"
#include "datafs/stats/detail/parallel.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/convert.hpp"
#include "datafs/table/detail/stacker.hpp"

namespace datafs::detail {
namespace {

// The stretches that one task reads, and the columns that they give.
struct Part {
  std::span<const TextStretch> stretches;
  std::vector<NumberColumn> numbers;
  std::vector<Piece> spooled;          // in place of those, if the columns would not fit in memory
  std::map<std::size_t, Piece> words;  // or bools, by position; null where the fields proved to be neither
  std::vector<std::string_view> cut_lines;
  std::string_view totals;
};

std::vector<Part> divide(std::span<const TextStretch> stretches, std::size_t width) {
  const std::size_t part_size = std::max(std::size_t{1} << 20, 256 * width);
  std::vector<Part> parts;
  do {
    std::size_t count = 0;
    for (std::size_t size = 0; count < stretches.size() && size < part_size;) size += stretches[count++].text.size();
    parts.push_back({.stretches = stretches.first(count)});
    stretches = stretches.subspan(count);
  } while (!stretches.empty());
  return parts;
}

// Goes by the lines of the first stretch.
bool would_fill_memory(std::span<const TextStretch> stretches, std::size_t columns) {
  constexpr std::size_t always_fits = 4 << 20, bytes_of_a_field = 16;
  std::size_t size = 0;
  for (const TextStretch& stretch : stretches) size += stretch.text.size();
  if (size <= always_fits) return false;
  const std::string_view first = stretches.front().text;
  const auto lines = static_cast<std::size_t>(std::ranges::count(first, '\n')) + 1;
  return (size / first.size() + 1) * lines * columns * bytes_of_a_field > memory_share() / 3;
}

// Only floats can be missing in part of a row.
Array with_gaps_in_elements(const Array& array) {
  if (array.dtype() == DType::string) return array.with_missing({});
  if (const auto floats = converted_exactly(array, is_complex(array.dtype()) ? array.dtype() : DType::float64))
    return *floats;
  fail(Errc::wrong_type,
       "a tensor is missing in part of a row, which needs floats, and those would round its integers");
}

// The elements of a cell, each a column, as one tensor.
Array interleave(std::span<const Array> elements, const Shape& cell) {
  Array joined = concatenate({elements.begin(), elements.end()});
  const std::size_t rows = elements.front().rows();
  // Only floats can be missing in part of a row.
  if (std::ranges::any_of(elements, [&](const Array& element) {
        return element.rows() != 0 && element.gaps() != elements.front().gaps();
      })) {
    joined = with_gaps_in_elements(joined);
  }
  std::vector<std::size_t> order(joined.rows());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i % elements.size() * rows + i / elements.size();
  Shape shape = cell;
  shape.insert(shape.begin(), rows);
  return joined.take(order).reshaped(shape);
}

class RowReader {
 public:
  RowReader(const TextContext& context, const RowRequest& request)
      : context_(context),
        request_(request),
        heading_(request.heading),
        fields_(context, heading_),
        parts_(divide(request.stretches, heading_.width)),
        rows_of_stretch_(request.stretches.size()),
        unwanted_(heading_.width, true),
        slow_(heading_.width) {
    for (std::size_t c = 0; c < heading_.columns.size(); ++c) {
      const TextColumn& column = heading_.columns[c];
      for (std::size_t i = 0; i < count_of(column.cell); ++i) unwanted_[column.first_field + i] = !request.wanted[c];
    }
    if (would_fill_memory(request.stretches, static_cast<std::size_t>(std::ranges::count(unwanted_, false))))
      spool_.emplace();
  }

  ReadRows read() && {
    std::vector<Pinned> values = read_positions();
    ReadRows read{.rows_of_stretch = std::move(rows_of_stretch_)};
    for (const TextColumn& column : heading_.columns) {
      Pinned value = values[column.first_field];
      if (!column.cell.empty() && !unwanted_[column.first_field]) {
        std::vector<Array> elements;
        for (const Pinned& element : std::span(values).subspan(column.first_field, count_of(column.cell)))
          elements.push_back(element.elements());
        value.array = interleave(elements, column.cell);
        value.source = nullptr;
      }
      if (!heading_.units.empty() && !heading_.units[column.first_field].empty())
        value.set_meta(Meta::Object{{"unit", heading_.units[column.first_field]}});
      value.name = column.name;
      read.columns.push_back(std::move(value));
    }
    return read;
  }

 private:
  std::vector<Pinned> read_positions() {
    std::vector<Pinned> values(heading_.width, Pinned::value("", {}));
    std::vector<bool> done = unwanted_;
    const bool all_slow =
        std::ranges::any_of(heading_.columns, [](const TextColumn& column) { return column.dtype.has_value(); }) ||
        context_.options().all_text || context_.options().decimal == ',';
    if (!all_slow) read_numbers(values, done);
    if (!all_slow) read_words(values, done);
    collect(done);
    for (std::size_t i = 0; i < heading_.width; ++i) {
      if (!done[i]) fields_.survey(collected_[i]);
    }
    // Now that commas are in question, the columns that looked plain must say what they know too.
    if (!all_slow && std::ranges::any_of(collected_, has_comma_number)) {
      collect(unwanted_);
      for (std::size_t i = 0; i < heading_.width; ++i) {
        if (done[i]) fields_.survey(collected_[i]);
      }
      done = unwanted_;
    }
    for (const TextColumn& column : heading_.columns) {
      for (std::size_t i = column.first_field; i < column.first_field + count_of(column.cell); ++i) {
        if (!done[i]) values[i] = fields_.read(std::exchange(collected_[i], {}), column);
      }
    }
    warn_of_the_ends();
    return values;
  }

  static bool has_comma_number(const std::vector<TextField>& fields) {
    return std::ranges::any_of(fields, [](const TextField& field) {
      return field.raw.find(',') != std::string_view::npos && looks_like_number(field.raw);
    });
  }

  // It reads words too, where the part's first row has them.
  void read_part(Part& part) {
    const bool quick = heading_.width != 0 && !heading_.date_field &&
                       std::string_view(",\t; |\n").find(heading_.separator) != std::string_view::npos;
    std::size_t likely_rows = 0;
    for (const TextStretch& stretch : part.stretches) likely_rows += stretch.likely_rows;
    part.numbers.reserve(heading_.width);
    for (std::size_t i = 0; i < heading_.width; ++i) part.numbers.emplace_back(likely_rows);
    std::vector<UsualField> usual;
    std::vector<std::vector<TextField>> texts(heading_.width);
    const auto add = [&](std::size_t i, const auto& field) {
      if (!slow_[i].load(std::memory_order_relaxed) && !part.numbers[i].add(field)) slow_[i] = true;
    };
    const auto add_text = [&](std::size_t i, const TextField& field) {
      if (!slow_[i].load(std::memory_order_relaxed)) add(i, fields_.quoted_as_text(field) ? "text" : field.raw);
      if (usual[i].is_text && !unwanted_[i]) texts[i].push_back(field);
    };
    const auto use = [&](const Record& row) {
      for (std::size_t i = 0; i < heading_.width; ++i) {
        if (i == usual.size()) usual.push_back({.is_text = is_no_usual_number(row.fields[i])});
        if (usual[i].is_text && !unwanted_[i] && texts[i].empty()) texts[i].reserve(likely_rows);
        add_text(i, row.fields[i]);
      }
    };
    const auto take_quickly = [&](std::string_view& text) {
      if (!quick || usual.empty() || !take_usual_row(text, heading_.separator, usual)) return false;
      for (std::size_t i = 0; i < heading_.width; ++i) {
        if (usual[i].is_text) {
          add_text(i, usual[i].text);
        } else {
          add(i, usual[i].number);
        }
      }
      return true;
    };
    each_row(part, use, take_quickly);
    for (std::size_t i = 0; i < heading_.width; ++i) {
      if (slow_[i] && !texts[i].empty()) part.words[i] = words_in(texts[i]);
      if (spool_) part.spooled.push_back(spool_->keep(part.numbers[i].take()));
    }
  }

  static bool is_no_usual_number(const TextField& field) {
    return field.quoted ||
           (!is_missing_mark(field.raw) && parse_plain_number(field.raw).kind == PlainNumber::Kind::none);
  }

  Piece words_in(std::span<const TextField> fields) {
    const std::optional<Array> rows = fields_.read_part(fields);
    if (!rows) return nullptr;
    return spool_ ? spool_->keep(*rows) : piece_in_memory(*rows);
  }

  void read_numbers(std::vector<Pinned>& values, std::vector<bool>& done) {
    for (std::size_t i = 0; i < heading_.width; ++i) slow_[i] = unwanted_[i];
    parallel_for(parts_.size(), [&](std::size_t p) { read_part(parts_[p]); });
    if (spool_) return stack_numbers(values, done);
    std::vector<std::optional<Array>> joined(heading_.width);
    const auto join = [&](std::size_t i) {
      std::vector<NumberColumn*> columns;
      columns.reserve(parts_.size());
      for (Part& part : parts_) columns.push_back(&part.numbers[i]);
      if (!slow_[i]) joined[i] = NumberColumn::join(columns);
    };
    if (parts_.size() > 1) parallel_for(heading_.width, join);
    for (std::size_t i = 0; i < heading_.width; ++i) {
      if (parts_.size() == 1) join(i);
      done[i] = unwanted_[i] || joined[i].has_value();
      values[i].array = joined[i].value_or(Array());
    }
  }

  // `piece_of` gives each part's, which the part then holds no more.
  template <class PieceOf>
  Pinned stacked(PieceOf piece_of) {
    Stacker stacker;
    for (Part& part : parts_) {
      const Piece piece = std::exchange(piece_of(part), nullptr);
      stacker.add(Stacker::Part{{{"", nullptr, piece}}, piece->outline().rows()});
    }
    const Pinned all = stacker.finish().source(0);
    return spool_ ? all : Pinned::value("", all.elements());
  }

  void stack_numbers(std::vector<Pinned>& values, std::vector<bool>& done) {
    for (std::size_t i = 0; i < heading_.width; ++i) {
      if (slow_[i]) continue;
      values[i] = stacked([i](Part& part) -> Piece& { return part.spooled[i]; });
      done[i] = values[i].outline().dtype != DType::string;  // as when integers would not stay exact
    }
  }

  // Reads the columns of words and those of bools a part at a time. Any other takes all its fields to understand.
  void read_words(std::vector<Pinned>& values, std::vector<bool>& done) {
    if (std::ranges::count(done, false) == 0) return;
    parallel_for(parts_.size(), [&](std::size_t p) {
      std::vector<bool> is_read = done;
      for (const auto& words : parts_[p].words) is_read[words.first] = true;
      if (std::ranges::count(is_read, false) == 0) return;
      std::vector<std::vector<TextField>> fields(heading_.width);
      collect(parts_[p], is_read, fields);
      for (std::size_t i = 0; i < heading_.width; ++i) {
        if (!is_read[i]) parts_[p].words[i] = words_in(fields[i]);
      }
    });
    for (std::size_t i = 0; i < heading_.width; ++i) {
      const auto words_of_part = [i](Part& part) -> Piece& { return part.words.at(i); };
      if (done[i] || std::ranges::count(parts_, nullptr, words_of_part) != 0) continue;
      const auto has = [&](DType dtype) {
        return std::ranges::any_of(parts_, [&](Part& part) { return words_of_part(part)->outline().dtype == dtype; });
      };
      done[i] = has(DType::string) != has(DType::boolean);
      if (done[i]) values[i] = stacked(words_of_part);
    }
  }

  // Gathers the fields of the positions that are not done.
  void collect(const std::vector<bool>& done) {
    collected_.assign(heading_.width, {});
    if (std::ranges::count(done, false) == 0) return;
    for (Part& part : parts_) collect(part, done, collected_);
  }

  void collect(Part& part, const std::vector<bool>& done, std::vector<std::vector<TextField>>& fields) {
    const auto use = [&](const Record& row) {
      for (std::size_t i = 0; i < heading_.width; ++i) {
        if (!done[i]) fields[i].push_back(row.fields[i]);
      }
    };
    each_row(part, use, [](std::string_view) { return false; });
  }

  // A quote that opens and never closes is a cut only if it swallows no whole row.
  void check_open_quote(const Record& record) const {
    if (request_.strict) context_.refuse(record.text.data(), "a quote opens here and never closes");
    std::string_view rest = record.text;
    Record next;
    for (take_line(rest); !rest.empty() && !context_.import.is_start;) {
      take_record(rest, heading_.separator, next);
      if (heading_.fits(next) && !next.blank())
        context_.refuse(record.fields.back().raw.data(), "a quote opens here and never closes");
    }
  }

  [[noreturn]] void refuse_width(const Record& record) const {
    context_.refuse(record.text.data(), "it has {} fields, and the table has {}{}", record.fields.size(),
                    heading_.width, request_.strict ? "; nothing was changed" : "");
  }

  // Returns false for a line that was cut short, as the last before a kill is.
  bool complete(Record& record, bool ends_block) const {
    if (record.open_quote) {
      check_open_quote(record);
      return false;
    }
    const bool is_short = record.fields.size() < heading_.width;
    if (is_short && context_.options().ragged) {
      record.fields.resize(heading_.width, {record.text.substr(record.text.size())});
      return true;
    }
    if (!is_short || !ends_block || request_.strict) refuse_width(record);
    return false;
  }

  // Calls `use` with each row that `take_quickly` has not taken off the text.
  template <class Use, class Take>
  void each_row(Part& part, Use use, Take take_quickly) {
    Record record;
    part.cut_lines.clear();
    for (const TextStretch& stretch : part.stretches) {
      const auto position = static_cast<std::size_t>(&stretch - request_.stretches.data());
      const bool is_last = position + 1 == request_.stretches.size();
      const bool ends_block = is_last || request_.stretches[position + 1].block != stretch.block;
      std::size_t rows = 0;
      for (std::string_view text = stretch.text; !text.empty();) {
        const std::string_view from_row = text;
        if (!take_quickly(text)) {
          heading_.take_row(text, record);
          if ((record.open_quote || !heading_.fits(record)) && !complete(record, ends_block && text.empty())) {
            part.cut_lines.push_back(record.text);
            continue;
          }
          use(record);
        }
        if (is_last && text.empty()) part.totals = word_for_totals(from_row);
        ++rows;
      }
      rows_of_stretch_[position] = rows;
      context_.let_go(stretch.text);
    }
  }

  std::string_view word_for_totals(std::string_view text) const {
    Record row;
    heading_.take_row(text, row);
    const auto found = std::ranges::find_if(row.fields, [](const TextField& field) {
      return (field.raw.size() == 5 || field.raw.size() == 6) &&
             strncasecmp(field.raw.data(), "totals", field.raw.size()) == 0;
    });
    return found != row.fields.end() ? found->raw : "";
  }

  void warn_of_the_ends() const {
    if (context_.import.is_start) return;
    std::vector<std::string_view> cut_lines;
    for (const Part& part : parts_) cut_lines.insert(cut_lines.end(), part.cut_lines.begin(), part.cut_lines.end());
    if (!cut_lines.empty()) {
      const std::string_view line = cut_lines.front();
      const std::string_view rest(line.data() + line.size(), context_.text.data() + context_.text.size());
      const bool is_last = rest.find_first_not_of(" \t\r\n") == std::string_view::npos;
      context_.warn(line.data(), "the last line{} is cut short, and is dropped: '{}'{}", is_last ? "" : " of a block",
                    line.substr(0, 40),
                    cut_lines.size() > 1 ? fmt::format(", and so are {} more", cut_lines.size() - 1) : "");
    }
    if (const std::string_view word = parts_.back().totals; !word.empty())
      context_.warn(word.data(), "the last row, '{}', looks like a row of totals, and counts as a row", word);
  }

  const TextContext& context_;
  const RowRequest& request_;
  const Heading& heading_;
  FieldReader fields_;
  std::vector<Part> parts_;
  std::vector<std::size_t> rows_of_stretch_;
  std::vector<bool> unwanted_;
  std::vector<std::atomic<bool>> slow_;  // the positions that are not plain numbers
  std::vector<std::vector<TextField>> collected_;
  std::optional<Spool> spool_;
};

}  // namespace

ReadRows read_rows(const TextContext& context, const RowRequest& request) { return RowReader(context, request).read(); }

}  // namespace datafs::detail
