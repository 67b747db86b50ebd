#include "shell/aligned.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cwchar>
#include <set>

#include "datafs/table/rounding.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

constexpr std::string_view between_fields = "  ";

std::size_t width_of(const std::string& text) {
  std::wstring wide(text.size(), 0);
  const std::size_t count = std::mbstowcs(wide.data(), text.c_str(), wide.size());
  if (count > wide.size()) return text.size();
  std::size_t width = 0;
  for (const wchar_t point : wide.substr(0, count))
    width += wcwidth(point) < 0 ? 1 : static_cast<std::size_t>(wcwidth(point));
  return width;
}

std::size_t width_of_terminal() {
  winsize window{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col != 0 ? window.ws_col : std::string::npos;
}

// The cells of one element of a column, in a block of rows.
struct AlignedField {
  std::vector<std::string> cells;
  bool is_text = false;
};

std::vector<AlignedField> fields_of(const Table& block, bool with_names, bool full, std::size_t longest_text) {
  std::vector<AlignedField> fields;
  const std::vector<std::string> errors = full ? error_columns(block, {}) : error_columns(block, {"err"});
  const std::set<std::string> shown_with_value(errors.begin(), errors.end());
  for (std::size_t c = 0; c < block.columns(); ++c) {
    if (shown_with_value.contains(block.source(c).name)) continue;
    const Array column = block.column(c);
    const View<double> error = errors[c].empty() ? View<double>() : block.column<double>(errors[c]);
    const View<double> value = errors[c].empty() ? View<double>() : View<double>(column.astype(DType::float64));
    const auto text_of = [&](std::size_t i) {
      if (!errors[c].empty()) return text_with_error(value[i], error[i]);
      return full ? element_text(column, i) : short_text(column, i);
    };
    for (std::size_t e = 0; e < column.cell_size(); ++e) {
      AlignedField& field = fields.emplace_back(AlignedField{{}, column.dtype() == DType::string});
      if (with_names)
        field.cells.push_back(abridged(element_name(block.source(c).name, column.cell(), e), longest_text) +
                              (errors[c].empty() ? "" : " ± err"));
      for (std::size_t i = e; i < column.size(); i += column.cell_size())
        field.cells.push_back(abridged(text_of(i), longest_text));
    }
  }
  return fields;
}

void widen(std::vector<std::size_t>& widths, const std::vector<AlignedField>& fields) {
  widths.resize(fields.size());
  for (std::size_t f = 0; f < fields.size(); ++f) {
    for (const std::string& cell : fields[f].cells) widths[f] = std::max(widths[f], width_of(cell));
  }
}

// At least one.
std::size_t fields_that_fit(const std::vector<std::size_t>& widths, std::size_t room) {
  std::size_t count = 0;
  for (std::size_t used = 0; count < widths.size() && (count == 0 || used + widths[count] <= room); ++count)
    used += widths[count] + between_fields.size();
  return count;
}

}  // namespace

std::string short_text(const Array& array, std::size_t i) {
  const Item item = array.item(i);
  if (const auto* z = std::get_if<std::complex<double>>(&item))
    return fmt::format("{}{}{}j", rounded_text(z->real()), std::signbit(z->imag()) ? "" : "+", rounded_text(z->imag()));
  const auto* x = std::get_if<double>(&item);
  return x != nullptr && std::isfinite(*x) ? rounded_text(*x) : element_text(array, i);
}

// Columns only ever widen, a block of rows at a time, so that a long table starts at once.
void print_aligned(const Table& table, bool full) {
  constexpr std::size_t block_rows = 10000;
  const std::size_t room = full ? std::string::npos : width_of_terminal();
  std::size_t longest_text = std::string::npos;
  std::vector<std::size_t> widths;
  std::size_t shown = std::string::npos;
  for (std::size_t begin = 0; begin == 0 || begin < table.rows(); begin += block_rows) {
    const Table block = table.slice(begin, begin + block_rows);
    std::vector<AlignedField> fields = fields_of(block, begin == 0, full, longest_text);
    std::vector<std::size_t> wanted = widths;
    widen(wanted, fields);
    if (longest_text == std::string::npos && !wanted.empty() && std::ranges::max(wanted) > room / 2 &&
        (fields_that_fit(wanted, room) < wanted.size() || wanted.front() > room)) {
      longest_text = std::max<std::size_t>(room / 2, 30) - 8;  // which leaves room for the mark of the cut
      fields = fields_of(block, begin == 0, full, longest_text);
    }
    widen(widths, fields);
    shown = std::min(shown, fields_that_fit(widths, room));
    for (std::size_t line = 0; !fields.empty() && line < fields.front().cells.size(); ++line) {
      for (std::size_t f = 0; f < shown; ++f) {
        const std::string padding(widths[f] - width_of(fields[f].cells[line]), ' ');
        if (!fields[f].is_text) print_raw(padding);
        print_styled(fields[f].cells[line], begin + line == 0 ? Style::heading : Style::plain);
        print_raw(f + 1 == shown ? "\n" : (fields[f].is_text ? padding : "") + std::string(between_fields));
      }
    }
  }
  if (shown < widths.size()) print(fmt::format("… and {} more columns; --full shows all\n", widths.size() - shown));
}

}  // namespace datafs::shell
