#include "datafs/io/text/write.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/io/json/json.hpp"
#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/emer.hpp"
#include "datafs/stats/detail/parallel.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/number_text.hpp"

namespace datafs::detail {
namespace {

using WriteNumber = char* (*)(char*, const Array&, std::size_t);

WriteNumber number_writer(DType dtype) {
  return visit(dtype, []<class T>(std::type_identity<T>) -> WriteNumber {
    if constexpr (Number<T>)
      return [](char* out, const Array& array, std::size_t i) { return write_number(out, array.numbers<T>()[i]); };
    return nullptr;
  });
}

// Rows that have nothing to quote, written in place.
std::string number_rows(const std::vector<std::pair<Array, WriteNumber>>& columns, std::size_t rows, std::size_t fields,
                        char separator) {
  const std::size_t longest_row = fields * (longest_number + 1);
  std::string text(rows * fields * 20 + longest_row, '\0');
  std::size_t size = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    if (text.size() - size < longest_row) text.resize(text.size() * 3 / 2 + longest_row);
    char* out = &text[size];
    for (const auto& [array, write_number] : columns) {
      const bool missing = array.has_missing_rows() && array.is_missing(row);
      for (std::size_t i = row * array.cell_size(); i < (row + 1) * array.cell_size(); ++i) {
        out = missing ? std::copy_n("NaN", 3, out) : write_number(out, array, i);
        *out++ = separator;
      }
    }
    out[-1] = '\n';
    size = static_cast<std::size_t>(out - text.data());
  }
  text.resize(size);
  return text;
}

void append_json_number(std::string& out, std::string_view text, DType dtype) {
  if (text == "NaN") {
    out += "null";
  } else if (is_complex(dtype)) {
    append_json_string(out, text);
  } else {
    out += text == "inf" ? "1e999" : text == "-inf" ? "-1e999" : text;  // which JSON readers take for infinity
  }
}

}  // namespace

TextWriter::TextWriter(const Table& table, TextFormat format) : table_(table.loaded()), format_(format) {
  for (std::size_t c = 0; c < table_.columns(); ++c) {
    const Pinned& column = table_.source(c);
    check_not_hollow(column);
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
  bool quoted = text.find_first_of(csv ? "\"\r\n,\t;" : "\"\r\n\t") != std::string_view::npos;
  if (format_.style == TextStyle::bare && alone) {
    quoted = table_.rows() > 1 && (text.starts_with('"') || text.find_first_of("\r\n") != std::string_view::npos);
  } else if (format_.style == TextStyle::emer) {
    quoted = quoted || text.empty() || trimmed(text) != text || (!is_name && text.find_first_of("#@") == 0);
  } else {
    quoted = quoted || trimmed(text) != text || !reads_as_text(text) ||
             text.find_first_of(is_name ? emer_sigils : "#@") == 0 ||
             (alone && text.find_first_of(",; ") != std::string_view::npos);
  }
  if (quoted) out += '"';
  if (guarded) out += '\'';
  for (const char c : text) out.append(quoted && c == '"' ? 2 : 1, c);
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

std::size_t TextWriter::run_length() const {
  return std::max<std::size_t>(1, 16384 / std::max<std::size_t>(1, fields_.size()));
}

std::string TextWriter::rows(std::size_t begin, std::size_t end) const {
  std::string out;
  if (fields_.empty() || begin >= end) return out;
  const bool json = format_.style == TextStyle::json;
  const char separator = format_.style == TextStyle::csv ? ',' : '\t';
  const Table part = table_.slice(begin, end);
  std::vector<std::pair<Array, WriteNumber>> columns;
  for (std::size_t c = 0; c < part.columns(); ++c)
    columns.emplace_back(part.column(c), number_writer(part.source(c).array.dtype()));
  if (!json && std::ranges::all_of(columns, [](const auto& column) { return column.second != nullptr; }))
    return number_rows(columns, part.rows(), fields_.size(), separator);
  out.reserve(part.rows() * fields_.size() * 20);

  std::array<char, longest_number + 1> digits;
  for (std::size_t row = 0; row < part.rows(); ++row) {
    if (json) out += begin + row == 0 ? "\n{" : ",\n{";
    const std::string* field = fields_.data();
    for (const auto& [array, write_number] : columns) {
      const bool missing = array.has_missing_rows() && array.is_missing(row);
      for (std::size_t i = row * array.cell_size(); i < (row + 1) * array.cell_size(); ++i, ++field) {
        if (json) {
          append_json_string(out, *field);
          out += ": ";
        }
        if (write_number != nullptr) {
          const std::string_view text =
              missing ? "NaN" : std::string_view(digits.data(), write_number(digits.data(), array, i));
          if (json) {
            append_json_number(out, text, array.dtype());
          } else {
            out += text;
          }
        } else if (missing) {
          out += json ? "null" : only_text_ ? "NA" : "";  // a row of empty fields would be taken for a blank line
        } else if (json) {
          append_json_string(out, array.text(i));
        } else {
          append_text(out, array.text(i), false);
        }
        const bool last = field == &fields_.back();
        if (json) {
          out += last ? "}" : ", ";
        } else {
          out += last ? '\n' : separator;
        }
      }
    }
  }
  return out;
}

}  // namespace datafs::detail

namespace datafs {

using namespace detail;

void write_text(const Table& table, TextFormat format, Sink& sink) {
  const TextWriter writer(table, format);
  sink.write(writer.header());
  const std::size_t run = writer.run_length();
  constexpr std::size_t batch = 32;
  std::vector<std::string> ready;
  const auto write_ready = [&] {
    for (const std::string& text : ready) sink.write(text);
  };
  for (std::size_t begin = 0; begin < table.rows(); begin += batch * run) {
    std::vector<std::string> runs(std::min(batch, (table.rows() - begin + run - 1) / run));
    // One thread writes the batch before, while the others begin on this one.
    const std::size_t writers = ready.empty() ? 0 : 1;
    parallel_for(writers + runs.size(), [&](std::size_t task) {
      if (task < writers) return write_ready();
      const std::size_t first = begin + (task - writers) * run;
      runs[task - writers] = writer.rows(first, first + run);
    });
    ready = std::move(runs);
  }
  write_ready();
  sink.write(writer.footer());
}

std::string header_text(const Table& table, TextFormat format) { return TextWriter(table, format).header(); }

std::string rows_text(const Table& table, TextFormat format) { return TextWriter(table, format).rows(0, table.rows()); }

}  // namespace datafs
