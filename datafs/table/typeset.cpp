#include "datafs/table/typeset.hpp"

#include <algorithm>
#include <set>

#include "datafs/base/default_floats.hpp"
#include "datafs/base/text.hpp"
#include "datafs/model/detail/names.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/detail/markup.hpp"
#include "datafs/table/detail/rounded_keys.hpp"
#include "datafs/table/rounding.hpp"

namespace datafs {

using namespace detail;

namespace {

// One element of a column: its heading, and then its cells.
struct TypesetColumn {
  std::vector<std::string> cells;
  bool is_text = false;
  std::size_t width = 0;
};

// Such a number was typed or was rounded before, and no calculation gave it.
bool is_short_number(double x) { return fmt::format("{:.7g}", x) == fmt::format("{:.15g}", x); }

// 0.3 for 0.1 + 0.2. A long number keeps all its digits.
double as_typed(double x) {
  const double meant = std::isfinite(x) ? without_rounding(x) : x;
  return is_short_number(meant) ? meant : x;
}

bool has_only_short_numbers(const Array& column) {
  if (!is_float(column.dtype())) return false;
  const View<double> numbers(column.astype(DType::float64));
  return std::ranges::all_of(
      numbers, [&](double x) { return is_short_number(column.dtype() == DType::float64 ? x : as_typed(x)); });
}

// In a table of statistics that has lost its roles, as in a pipe, the keys are those before the first `X/mean`.
bool is_key_column(const Schema& schema, std::size_t c) {
  const Role role = schema.fields[c].role;
  const bool is_only_named_so = schema.fields[c].origin == Origin::convention && schema.fields.front().name == "name";
  if (is_only_named_so) return false;  // as `time` is in a table of correlations
  if (role == Role::index || role == Role::run || role == Role::part || role == Role::parameter) return true;
  const auto first_mean =
      std::ranges::find_if(schema.fields, [](const Field& field) { return field.name.ends_with("/mean"); });
  const bool is_before_means = first_mean != schema.fields.end() && c < std::size_t(first_mean - schema.fields.begin());
  return is_before_means && schema.fields[c].name.find('/') == std::string::npos;
}

std::string heading_of(const Table& table, const Field& field, const std::string& error, std::size_t element) {
  const std::string stat(directory_of_column(field.name));
  const bool is_named_by_stat = !error.empty() && field.name.ends_with("/mean") && !table.contains(stat);
  std::string heading = element_name(is_named_by_stat ? stat : field.name, field.cell, element);
  if (const std::string_view kind = last_name_of_column(error); !kind.empty() && kind != "err")
    heading += fmt::format(" ± {}", kind);
  return field.unit.empty() ? heading : fmt::format("{} ({})", heading, field.unit);
}

class CellWriter {
 public:
  CellWriter(Array column, bool is_key, const TypesetOptions& options)
      : column_(std::move(column)),
        numbers_{options.markup},
        notation_(options.notation.value_or(is_latex() ? Notation::parentheses : Notation::plus_minus)),
        is_full_(options.full),
        is_exact_(options.full || is_key || has_only_short_numbers(column_)) {}

  bool is_text() const { return column_.dtype() == DType::string || column_.dtype() == DType::boolean; }

  /// `error` is a gap if there is none.
  std::string cell(std::size_t i, double error) const {
    const Item item = column_.item(i);
    if (item.index() == 0) return is_latex() ? "--" : "–";
    if (is_text()) return escaped_text(element_text(column_, i), numbers_.markup);
    const std::string number = is_gap(error) ? alone(item, i) : with_error(item, i, error);
    return is_latex() ? '$' + number + '$' : number;
  }

 private:
  bool is_latex() const { return numbers_.markup == Markup::latex; }

  std::string real(double x) const {
    if (!is_exact_ || !std::isfinite(x)) return numbers_.rounded(x);
    return numbers_.exact(element_text(is_full_ ? x : as_typed(x), 0));
  }

  std::string alone(const Item& item, std::size_t i) const {
    if (const auto* z = std::get_if<std::complex<double>>(&item))
      return fmt::format("{} {} {}i", real(z->real()), z->imag() < 0 ? '-' : '+', real(std::abs(z->imag())));
    const auto* x = std::get_if<double>(&item);
    if (x == nullptr) return element_text(column_, i);
    return is_exact_ && column_.dtype() != DType::float64 ? numbers_.exact(element_text(column_, i)) : real(*x);
  }

  std::string with_error(const Item& item, std::size_t i, double error) const {
    const double x = std::holds_alternative<double>(item) ? std::get<double>(item) : std::stod(alone(item, i));
    if (!std::isfinite(x)) return alone(item, i);
    if (std::isfinite(error) && error > 0) return numbers_.rounded_together(x, error, notation_);
    if (error == 0 && is_float(column_.dtype()) && fmt::format("{:.10g}", x) == fmt::format("{:.15g}", x))
      return numbers_.plus_minus(numbers_.exact(element_text(as_typed(x), 0)), numbers_.rounded(error));
    return numbers_.plus_minus(alone(item, i), numbers_.rounded(error));
  }

  Array column_;
  NumberWriter numbers_;
  Notation notation_;
  bool is_full_, is_exact_;
};

std::vector<TypesetColumn> typeset_columns(const Table& table, const TypesetOptions& options) {
  const Schema schema = table.schema();
  const Names errors = error_columns(table, options.full ? Names() : Names{"err", "mcse", "sem", "sd"});
  const std::set<std::string> shown_with_value(errors.begin(), errors.end());
  std::vector<TypesetColumn> all;
  for (std::size_t c = 0; c < table.columns(); ++c) {
    if (shown_with_value.contains(table.source(c).name)) continue;
    check_not_hollow(table.source(c));
    const Array column = table.column(c);
    const CellWriter writer(column, is_key_column(schema, c), options);
    const View<double> error = errors[c].empty() ? View<double>() : table.column<double>(errors[c]);
    for (std::size_t e = 0; e < column.cell_size(); ++e) {
      TypesetColumn& made = all.emplace_back(TypesetColumn{.is_text = writer.is_text()});
      made.cells.push_back(escaped_text(heading_of(table, schema.fields[c], errors[c], e), options.markup));
      for (std::size_t i = e; i < column.size(); i += column.cell_size())
        made.cells.push_back(writer.cell(i, errors[c].empty() ? std::numeric_limits<double>::quiet_NaN() : error[i]));
    }
  }
  return all;
}

// One long cell does not widen all the others.
std::size_t width_in_source(const TypesetColumn& column) {
  constexpr std::size_t least = 3, most = 40;
  std::size_t width = least;
  for (const std::string& cell : column.cells) width = std::max(width, count_code_points(cell));
  return std::min(width, most);
}

std::string joined_cells(const std::vector<TypesetColumn>& columns, std::size_t line, std::string_view between) {
  std::string out;
  for (const TypesetColumn& column : columns) {
    const std::string& cell = column.cells[line];
    const std::string padding(column.width - std::min(column.width, count_code_points(cell)), ' ');
    if (&column != &columns.front()) out += between;
    out += column.is_text ? cell + padding : padding + cell;
  }
  return out;
}

std::string markdown_table(const std::vector<TypesetColumn>& columns) {
  const auto line_at = [&](std::size_t line) { return fmt::format("| {} |\n", joined_cells(columns, line, " | ")); };
  std::string out = line_at(0);
  for (const TypesetColumn& column : columns) {
    const std::string dashes(column.width - 1, '-');
    out += column.is_text ? fmt::format("| :{} ", dashes) : fmt::format("| {}: ", dashes);
  }
  out += "|\n";
  for (std::size_t line = 1; line < columns.front().cells.size(); ++line) out += line_at(line);
  return out;
}

std::string latex_table(const std::vector<TypesetColumn>& columns) {
  const auto line_at = [&](std::size_t line) { return fmt::format("{} \\\\\n", joined_cells(columns, line, " & ")); };
  std::string out = "\\begin{tabular}{";
  for (const TypesetColumn& column : columns) out += column.is_text ? 'l' : 'r';
  out += "}\n\\hline\\noalign{\\smallskip}\n" + line_at(0) + "\\noalign{\\smallskip}\\hline\\noalign{\\smallskip}\n";
  for (std::size_t line = 1; line < columns.front().cells.size(); ++line) out += line_at(line);
  return out + "\\noalign{\\smallskip}\\hline\n\\end{tabular}\n";
}

}  // namespace

std::string typeset(const Table& table, const TypesetOptions& options) {
  const DefaultFloats floats;
  std::vector<TypesetColumn> columns = typeset_columns(table.loaded(), options);
  if (columns.empty()) return "";
  for (TypesetColumn& column : columns) column.width = width_in_source(column);
  return options.markup == Markup::latex ? latex_table(columns) : markdown_table(columns);
}

}  // namespace datafs
