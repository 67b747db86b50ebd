#include "datafs/io/text/write.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "datafs/io/json/json.hpp"
#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/emer.hpp"
#include "datafs/stats/detail/pipeline.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/number_text.hpp"

namespace datafs::detail {
namespace {

using WriteNumber = char* (*)(char* out, const char* number);

WriteNumber number_writer(DType dtype) {
  return visit(dtype, []<class T>(std::type_identity<T>) -> WriteNumber {
    if constexpr (Number<T>)
      return [](char* out, const char* number) { return write_number(out, *reinterpret_cast<const T*>(number)); };
    return nullptr;
  });
}

// JSON has no NaN, so a failed number is that word in quotes.
void append_json_number(std::string& out, std::string_view text, DType dtype) {
  if (text == "NaN" || is_complex(dtype)) {
    append_json_string(out, text);
  } else {
    out += text == "inf" ? "1e999" : text == "-inf" ? "-1e999" : text;  // which JSON readers take for infinity
  }
}

}  // namespace

TextWriter::TextWriter(const Table& table, TextFormat format, RowRange slice)
    : table_(table.slice(slice.begin, slice.end).loaded()),
      first_row_(slice.begin),
      all_rows_(table.rows()),
      format_(format) {
  for (std::size_t c = 0; c < table_.columns(); ++c) {
    const Pinned& column = table_.source(c);
    check_not_hollow(table.source(c));
    only_text_ = only_text_ && column.array.dtype() == DType::string;
    for (std::size_t i = 0; i < column.array.cell_size(); ++i) {
      fields_.push_back(format.style == TextStyle::emer ? emer_field(column.name, column.array, i)
                                                        : element_name(column.name, column.array.cell(), i));
    }
  }
}

// Quotes whatever would not read back as the same text.
void TextWriter::append_text(std::string& out, std::string_view text, bool is_name) const {
  const bool csv = format_.style == TextStyle::csv;
  const bool alone = fields_.size() == 1;
  const bool guarded = csv && format_.guard_formulas && looks_like_formula(text);
  bool quoted = std::ranges::any_of(text, [csv](char c) {
    return c == '"' || c == '\r' || c == '\n' || c == '\t' || (csv && (c == ',' || c == ';'));
  });
  if (format_.style == TextStyle::bare && alone) {
    quoted = all_rows_ > 1 && (text.starts_with('"') || text.find_first_of("\r\n") != std::string_view::npos);
  } else if (format_.style == TextStyle::emer) {
    quoted = quoted || text.empty() || trimmed(text) != text || (!is_name && text.find_first_of("#@") == 0);
  } else {
    quoted = quoted || trimmed(text) != text || !reads_as_text(text) ||
             text.substr(0, 1).find_first_of(is_name ? emer_sigils : "#@") == 0 ||
             (alone && text.find_first_of(",; ") != std::string_view::npos);
  }
  if (quoted) out += '"';
  if (guarded) out += '\'';
  for (std::size_t quote = 0; quoted && (quote = text.find('"')) != std::string_view::npos;) {
    out.append(text.substr(0, quote + 1)) += '"';
    text.remove_prefix(quote + 1);
  }
  out += text;
  if (quoted) out += '"';
}

std::string TextWriter::header() const {
  if (format_.style == TextStyle::json) return "[";
  std::string out;
  if (format_.style == TextStyle::bare) return out;
  for (const std::string& field : fields_) {
    append_text(out, field, true);
    out += &field == &fields_.back() ? '\n' : format_.style == TextStyle::csv ? ',' : '\t';
  }
  return out;
}

std::string TextWriter::footer() const { return format_.style == TextStyle::json ? "\n]\n" : ""; }

std::size_t TextWriter::run_length(std::size_t fields) const {
  return std::max<std::size_t>(1, fields / std::max<std::size_t>(1, fields_.size()));
}

void TextWriter::append_element(std::string& out, const Array& array, std::size_t i, bool is_missing) const {
  const bool json = format_.style == TextStyle::json;
  if (json && array.item(i).index() == 0) {
    out += "null";
  } else if (array.dtype() != DType::string) {
    std::array<char, longest_number + 1> digits;
    const char* number = array.bytes().data() + i * item_size(array.dtype());
    const std::string_view text =
        is_missing ? "NaN" : std::string_view(digits.data(), number_writer(array.dtype())(digits.data(), number));
    if (json) return append_json_number(out, text, array.dtype());
    out += text;
  } else if (json && array.text(i) == "NaN") {
    out += R"("\u004eaN")";  // the same text, which does not read back as a failed number
  } else if (json) {
    append_json_string(out, array.text(i));
  } else if (!is_missing) {
    append_text(out, array.text(i), false);
  } else if (only_text_) {
    out += "NA";  // a row of empty fields would be taken for a blank line
  }
}

// One element of each row of a column, with what stands around it. Text that repeats is made once.
class TextWriter::Field {
 public:
  Field(const TextWriter& writer, const Array& column, std::size_t element, std::size_t position)
      : writer_(writer), column_(column), element_(element) {
    const bool is_last = position + 1 == writer.fields_.size();
    if (writer.format_.style == TextStyle::json) {
      append_json_string(before_, writer.fields_[position]);
      before_ += ": ";
      after_ = is_last ? "}" : ", ";
      return;
    }
    const char separator = writer.format_.style == TextStyle::csv ? ',' : '\t';
    after_ = is_last ? '\n' : separator;
    // A number that stays the same, as a parameter does, is quicker to copy than to write.
    const bool repeats = column.dtype() != DType::string && column.rows() > 1 && key(0) == key(column.rows() - 1);
    if (!repeats) write_number_ = number_writer(column.dtype());
  }

  void write(Buffer& out, std::size_t row) {
    const bool is_missing = has_missing_rows_ && column_.is_missing(row);
    if (write_number_ != nullptr && !is_missing) {
      out.reserve(longest_number + 1);
      char* start = out.extend(0);
      char* end = write_number_(start, first_ + row * stride_);
      *end++ = after_.front();
      out.extend(static_cast<std::size_t>(end - start));
      return;
    }
    if (text_.empty() || is_missing != was_missing_ || key(row) != last_key_) {
      writer_.append_element(text_ = before_, column_, index(row), is_missing);
      text_ += after_;
      was_missing_ = is_missing;
      last_key_ = key(row);
    }
    out.append(text_);
  }

 private:
  std::size_t index(std::size_t row) const { return row * column_.cell_size() + element_; }
  std::string_view key(std::size_t row) const {
    if (column_.dtype() == DType::string) return column_.text(index(row));
    return {first_ + row * stride_, item_size_};
  }

  const TextWriter& writer_;
  const Array& column_;
  std::size_t element_;
  std::size_t item_size_ = item_size(column_.dtype());
  const char* first_ = column_.bytes().data() + element_ * item_size_;
  std::size_t stride_ = column_.cell_size() * item_size_;
  bool has_missing_rows_ = column_.has_missing_rows();
  WriteNumber write_number_ = nullptr;  // if set, numbers go straight into the rows
  std::string before_, after_, text_;
  std::string_view last_key_;
  bool was_missing_ = false;
};

std::string TextWriter::rows(std::size_t begin, std::size_t end) const {
  Buffer text;
  append_rows(text, begin, end);
  return std::string(text.bytes().view());
}

void TextWriter::append_rows(Buffer& out, std::size_t begin, std::size_t end) const {
  const Table part = table_.slice(begin, end);
  if (fields_.empty() || part.rows() == 0) return;
  std::vector<Array> columns;
  columns.reserve(part.columns());
  std::vector<Field> fields;
  fields.reserve(fields_.size());
  for (std::size_t c = 0; c < part.columns(); ++c) {
    const Array& column = columns.emplace_back(part.column(c));
    for (std::size_t i = 0; i < column.cell_size(); ++i) fields.emplace_back(*this, column, i, fields.size());
  }
  constexpr std::size_t usual_field = 20;
  out.reserve(part.rows() * fields.size() * usual_field);
  for (std::size_t row = 0; row < part.rows(); ++row) {
    if (format_.style == TextStyle::json) out.append(first_row_ + begin + row == 0 ? "\n{" : ",\n{");
    for (Field& field : fields) field.write(out, row);
  }
}

}  // namespace datafs::detail

namespace datafs {

using namespace detail;

// Runs of text are made on all cores, and written in turn by whichever is free.
void write_text(const Table& table, TextFormat format, Sink& sink) {
  constexpr std::size_t runs_in_a_slice = 64, longest_slice = 1 << 16;
  constexpr std::size_t bytes_of_a_slice = 32 << 20;  // as `run_in_order` counts them, so that it holds only two
  const Table whole = table.loaded_for_slices();
  const TextWriter ends(whole, format, {0, 0});
  // To begin a run costs as much as several of its rows, so a wide table has larger ones.
  const std::size_t run = std::max(ends.run_length(), std::min<std::size_t>(16, ends.run_length(1 << 18)));
  // A power of two, so that slices begin where a file's blocks do.
  const std::size_t slice = std::min(longest_slice, std::bit_floor(runs_in_a_slice * ends.run_length()));
  const auto count = [](std::size_t rows, std::size_t each) {
    return std::max<std::size_t>((rows + each - 1) / each, 1);
  };
  run_in_order(count(whole.rows(), slice), [&](std::size_t job, std::size_t /*worker*/) {
    const RowRange rows{job * slice, std::min((job + 1) * slice, whole.rows())};
    const auto writer = std::make_shared<const TextWriter>(whole, format, rows);
    const auto prepare = [&, writer, job](std::size_t step) -> Consume {
      Buffer text;
      if (job == 0 && step == 0) text.append(ends.header());
      writer->append_rows(text, step * run, (step + 1) * run);
      return [&sink, bytes = text.bytes()] {
        sink.write(bytes.view());
        return true;
      };
    };
    return detail::Job{count(rows.end - rows.begin, run), prepare, bytes_of_a_slice};
  });
  sink.write(ends.footer());
}

std::string header_text(const Table& table, TextFormat format) { return TextWriter(table, format, {0, 0}).header(); }

std::string rows_text(const Table& table, TextFormat format) { return TextWriter(table, format).rows(0, table.rows()); }

}  // namespace datafs
