// The rows of delimited text.
#include "datafs/io/text/read.hpp"

#include <strings.h>

#include <algorithm>
#include <atomic>

#include "datafs/base/default_floats.hpp"
#include "datafs/io/text/column.hpp"
#include "datafs/stats/detail/parallel.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs::detail {
namespace {

// A run of whole lines, and the columns that it gives.
struct Part {
  std::string_view text;
  std::vector<NumberColumn> numbers;
  std::string_view cut_line;
  Record last_row;
};

// A line end may lie within quotes, so text that has any stays in one part.
std::vector<Part> divide(std::string_view body) {
  constexpr std::size_t part_size = std::size_t{1} << 20;
  const bool quotes = body.find('"') != std::string_view::npos;
  std::vector<Part> parts;
  do {
    const std::size_t end = quotes ? std::string_view::npos : body.find('\n', part_size);
    parts.push_back({.text = body.substr(0, end == std::string_view::npos ? end : end + 1)});
    body.remove_prefix(parts.back().text.size());
  } while (!body.empty());
  return parts;
}

class RowReader {
 public:
  RowReader(const TextContext& context, const Dialect& dialect)
      : context_(context),
        dialect_(dialect),
        fields_(context, dialect),
        parts_(divide(dialect.body)),
        slow_(dialect.width) {}

  /// An array for each field position.
  std::vector<Array> read() {
    std::vector<Array> arrays(dialect_.width);
    std::vector<bool> done(dialect_.width);
    const bool all_slow =
        std::ranges::any_of(dialect_.columns, [](const TextColumn& column) { return column.dtype.has_value(); }) ||
        context_.options().all_text || context_.options().decimal == ',';
    if (!all_slow) read_numbers(arrays, done);
    collect(done);
    for (std::size_t i = 0; i < dialect_.width; ++i) {
      if (!done[i]) fields_.survey(collected_[i]);
    }
    // Now that commas are in question, the columns that looked plain must say what they know too.
    if (!all_slow && std::ranges::any_of(collected_, has_comma_number)) {
      std::vector<bool> again(dialect_.width);
      collect(again);
      for (std::size_t i = 0; i < dialect_.width; ++i) {
        if (done[i]) fields_.survey(collected_[i]);
      }
      done = again;
    }
    for (const TextColumn& column : dialect_.columns) {
      for (std::size_t i = column.first_field; i < column.first_field + count_of(column.cell); ++i) {
        if (!done[i]) arrays[i] = fields_.read(std::exchange(collected_[i], {}), column);
      }
    }
    warn_of_the_end();
    return arrays;
  }

 private:
  static bool has_comma_number(const std::vector<Field>& fields) {
    return std::ranges::any_of(fields, [](const Field& field) {
      return field.raw.find(',') != std::string_view::npos && looks_like_number(field.raw);
    });
  }

  void read_numbers(std::vector<Array>& arrays, std::vector<bool>& done) {
    // A line of numbers may be the header over again, if that has nothing else.
    const auto& names = dialect_.header.fields;
    const bool quick =
        dialect_.width != 0 && std::string_view(",\t; |\n").find(dialect_.separator) != std::string_view::npos &&
        (names.empty() || std::ranges::any_of(names, [](const Field& name) { return reads_as_text(name.raw); }));
    parallel_for(parts_.size(), [&](std::size_t p) {
      Part& part = parts_[p];
      part.numbers.resize(dialect_.width);
      std::vector<PlainNumber> numbers(dialect_.width);
      const auto add = [&](std::size_t i, const auto& field) {
        if (!slow_[i].load(std::memory_order_relaxed) && !part.numbers[i].add(field)) slow_[i] = true;
      };
      const auto use = [&](const Record& row) {
        for (std::size_t i = 0; i < dialect_.width; ++i) add(i, row.fields[i].quoted ? "text" : row.fields[i].raw);
      };
      const auto take_quickly = [&](std::string_view& text) {
        if (!quick || !take_numbers(text, dialect_.separator, numbers)) return false;
        for (std::size_t i = 0; i < dialect_.width; ++i) add(i, numbers[i]);
        return true;
      };
      each_row(part, use, take_quickly);
    });
    std::vector<std::optional<Array>> joined(dialect_.width);
    const auto join = [&](std::size_t i) {
      std::vector<NumberColumn*> columns;
      columns.reserve(parts_.size());
      for (Part& part : parts_) columns.push_back(&part.numbers[i]);
      if (!slow_[i]) joined[i] = NumberColumn::join(columns);
    };
    if (parts_.size() > 1) parallel_for(dialect_.width, join);
    for (std::size_t i = 0; i < dialect_.width; ++i) {
      if (parts_.size() == 1) join(i);
      done[i] = joined[i].has_value();
      if (done[i]) arrays[i] = *joined[i];
    }
  }

  // Gathers the fields of the positions that are not done.
  void collect(const std::vector<bool>& done) {
    collected_.assign(dialect_.width, {});
    if (std::ranges::count(done, false) == 0) return;
    for (Part& part : parts_) {
      const auto use = [&](const Record& row) {
        for (std::size_t i = 0; i < dialect_.width; ++i) {
          if (!done[i]) collected_[i].push_back(row.fields[i]);
        }
      };
      each_row(part, use, [](std::string_view) { return false; });
    }
  }

  bool fits(const Record& record) const {
    return record.fields.size() == dialect_.width ||
           (record.fields.size() > dialect_.width && record.used() <= dialect_.width);
  }

  bool is_remark(std::string_view line) const {
    if (!dialect_.starts_with_text || (dialect_.separator == ' ' && trimmed(line).substr(1).starts_with(' ')))
      return !line.starts_with("#N/A");
    Record record;
    take_record(line, dialect_.separator, record);
    return !fits(record);
  }

  // A program that restarts writes its header, and the lines above it, again.
  bool is_repeated_header(const Record& record) const {
    const auto& names = dialect_.header.fields;
    if (names.empty() || record.fields.size() != names.size()) return false;
    const auto same = [](const Field& a, const Field& b) { return a.raw == b.raw && a.quoted == b.quoted; };
    if (std::ranges::none_of(names, [&](const Field& name) { return same(name, record.fields[0]); })) return false;
    if (dialect_.all_text) return false;  // where it may as well be a row
    if (std::ranges::equal(record.fields, names, same)) return true;
    if (std::is_permutation(names.begin(), names.end(), record.fields.begin(), same)) {
      context_.refuse(record.text.data(),
                      "the header comes again, with its columns in another order; split the file there");
    }
    return false;
  }

  bool is_repeated_title(const Record& record) const {
    return std::ranges::count(dialect_.preamble, trimmed(record.text)) != 0;
  }

  bool is_last(const Record& record) const {
    const std::string_view rest(record.text.data() + record.text.size(), dialect_.body.data() + dialect_.body.size());
    return rest.find_first_not_of(" \t\r\n") == std::string_view::npos;
  }

  // A quote that opens and never closes is a cut only if it swallows no whole row.
  void check_open_quote(const Record& record) const {
    std::string_view rest = record.text;
    Record next;
    for (take_line(rest); !rest.empty();) {
      take_record(rest, dialect_.separator, next);
      if (fits(next) && !next.blank())
        context_.refuse(record.fields.back().raw.data(), "a quote opens here and never closes");
    }
  }

  // Calls `use` with each row that `take_quickly` has not taken off the text.
  template <class Use, class Take>
  void each_row(Part& part, Use use, Take take_quickly) const {
    constexpr std::size_t near_the_end = 4096;
    Record record;
    for (std::string_view text = part.text; !text.empty();) {
      if (text.size() >= near_the_end && take_quickly(text)) continue;
      if (is_comment(text)) {
        std::string_view rest = text;
        if (is_remark(take_line(rest))) {
          text = rest;
          continue;
        }
      }
      take_record(text, dialect_.separator, record);
      if (record.blank() || is_repeated_header(record)) continue;
      if (record.open_quote || !fits(record)) {
        if (record.open_quote) check_open_quote(record);
        if (is_repeated_title(record)) continue;
        const bool is_short = record.fields.size() < dialect_.width;
        if (record.open_quote && dialect_.strict)
          context_.refuse(record.text.data(), "a quote opens here and never closes");
        if (record.open_quote || (is_short && !context_.options().ragged && !dialect_.strict && is_last(record))) {
          part.cut_line = record.text;
          continue;
        }
        if (!is_short || !context_.options().ragged) {
          context_.refuse(
              record.text.data(), "it has {} fields, and the table has {}; {}", record.fields.size(), dialect_.width,
              dialect_.strict ? "nothing was changed"
              : is_short      ? "TextOptions::ragged reads the absent ones as missing"
                         : "quote a field that holds the separator, or name the separator with TextOptions::separator");
        }
        record.fields.resize(dialect_.width, {record.text.substr(record.text.size())});
      }
      use(record);
      if (text.size() < near_the_end) part.last_row = record;
    }
  }

  void warn_of_the_end() const {
    for (const Part& part : parts_) {
      if (!part.cut_line.empty())
        context_.warn(part.cut_line.data(), "the last line is cut short, and is dropped: '{}'",
                      part.cut_line.substr(0, 40));
    }
    for (const Field& field : parts_.back().last_row.fields) {
      if ((field.raw.size() == 5 || field.raw.size() == 6) &&
          strncasecmp(field.raw.data(), "totals", field.raw.size()) == 0) {
        context_.warn(field.raw.data(), "the last row, '{}', looks like a row of totals, and counts as a row",
                      field.raw);
      }
    }
  }

  const TextContext& context_;
  const Dialect& dialect_;
  FieldReader fields_;
  std::vector<Part> parts_;
  std::vector<std::atomic<bool>> slow_;  // the positions that are not plain numbers
  std::vector<std::vector<Field>> collected_;
};

Dialect dialect_for(const TextContext& context, const TextModel& model) {
  Dialect dialect;
  if (model.headless) {
    const bool has_text =
        std::ranges::any_of(model.columns, [](const TextColumn& column) { return column.dtype == DType::string; });
    // Among numbers, spaces will do for tabs, as `echo 1 2` gives them.
    const bool spaces = !has_text && context.text.find('\t') == std::string_view::npos;
    dialect = {.separator = model.style == TextStyle::csv ? ','
                            : spaces                      ? ' '
                                                          : '\t',
               .width = model.width,
               .columns = model.columns,
               .starts_with_text = has_text && model.columns.front().dtype == DType::string,
               .body = context.text};
    if (std::string_view header = model.header; !header.empty()) take_record(header, dialect.separator, dialect.header);
  } else {
    dialect = find_dialect(context);
    for (TextColumn& column : dialect.columns) {
      const auto known = std::ranges::find(model.columns, column.name, &TextColumn::name);
      if (known != model.columns.end() && known->dtype) column.dtype = known->dtype;
    }
  }
  dialect.strict = true;
  return dialect;
}

// The elements of a cell, each a column, as one tensor.
Array interleave(std::span<const Array> elements, const Shape& cell) {
  Array joined = concatenate({elements.begin(), elements.end()});
  const std::size_t rows = elements.front().rows();
  // Only floats can be missing in part of a row.
  if (std::ranges::any_of(elements, [&](const Array& element) {
        return element.rows() != 0 && element.gaps() != elements.front().gaps();
      })) {
    joined = joined.dtype() == DType::string
                 ? joined.with_missing({})
                 : joined.astype(is_complex(joined.dtype()) ? joined.dtype() : DType::float64);
  }
  std::vector<std::size_t> order(joined.rows());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i % elements.size() * rows + i / elements.size();
  Shape shape = cell;
  shape.insert(shape.begin(), rows);
  return joined.take(order).reshaped(shape);
}

}  // namespace

ParsedText parse_text(const Bytes& bytes, const std::string& label, const Import& import, const TextModel* model) {
  const DefaultFloats floats;
  Bytes text = decode_text(bytes, label, import);
  if (import.following) text = text.slice(0, text.view().rfind('\n') + 1);
  const TextContext context{text.view(), label, import};
  const Dialect dialect = model != nullptr ? dialect_for(context, *model) : find_dialect(context);
  const std::vector<Array> arrays = RowReader(context, dialect).read();
  std::vector<Pinned> values;
  for (const TextColumn& column : dialect.columns) {
    const auto elements = std::span(arrays).subspan(column.first_field, count_of(column.cell));
    values.push_back(
        Pinned::value(column.name, column.cell.empty() ? elements.front() : interleave(elements, column.cell)));
  }
  return {Table::of_values(std::move(values)), dialect.preamble};
}

Pinned read_text(const InputFile& file) {
  const ParsedText parsed = parse_text(file.file()->open().all(), file.name(), file.import());
  Pinned dir = parsed.table.to_directory();
  if (!parsed.preamble.empty()) dir.set_meta(Meta::Object{{"preamble", parsed.preamble}});
  return dir;
}

}  // namespace datafs::detail

namespace datafs {

using namespace detail;

Array parse_words(const std::vector<std::string>& words, std::optional<DType> dtype) {
  if (dtype == DType::string) return words;
  std::vector<Field> fields;
  fields.reserve(words.size());
  for (const std::string& word : words) fields.push_back({word});
  const Import quiet({.text = {.decimal = '.', .guard_formulas = false}, .warn = [](const std::string&) {}});
  const std::string label;
  const TextContext context{{}, label, quiet};
  const Dialect dialect{.separator = '\t'};
  // Commas in a typed word are more likely a list than thousands.
  const bool commas =
      std::ranges::any_of(words, [](const std::string& word) { return word.find(',') != std::string::npos; });
  return commas && !dtype ? Array(words) : FieldReader(context, dialect).read(fields, {.dtype = dtype});
}

}  // namespace datafs
