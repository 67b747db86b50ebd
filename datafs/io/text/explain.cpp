#include "datafs/io/text/explain.hpp"

#include <algorithm>

#include "datafs/io/disk/parts.hpp"

namespace datafs::detail {
namespace {

std::string separator_in_words(char separator) {
  if (separator == ' ') return "spaces";
  if (separator == spaces_and_parentheses) return "spaces and parentheses";
  if (separator == '\t') return "tabs";
  return separator == '\n' ? "none, as there is one column" : fmt::format("'{}'", separator);
}

std::string origin_of_names(const TextContext& context, const Cut& cut) {
  const Heading& first = cut.headings.front();
  if (!first.header.fields.empty())
    return fmt::format("from line {}", line_number(context.text, first.header.text.data()));
  return first.has_names() ? "from the lines above the rows" : "by position";
}

std::size_t count_missing(const Pinned& column) {
  const Outline outline = column.outline();
  const std::size_t batch = column.source ? rows_per_batch(outline) : outline.rows();
  std::size_t missing = 0;
  for (std::size_t begin = 0; begin < outline.rows(); begin += batch) {
    const Array rows = column.source ? column.source->rows(begin, begin + batch) : column.array;
    for (std::size_t row = 0; row < rows.rows(); ++row) missing += rows.is_missing(row) ? 1 : 0;
  }
  return missing;
}

}  // namespace

void explain_text(const TextContext& context, const Cut& cut, const std::vector<Pinned>& columns) {
  std::vector<std::string> lines;
  const auto say = [&](const std::string& line) { lines.push_back(line); };
  say(fmt::format("read as: {}", !cut.dialect.empty()        ? cut.dialect
                                 : cut.headings.front().emer ? "emer's table"
                                                             : "delimited text"));
  say("separator: " + separator_in_words(cut.headings.front().separator));
  say("names: " + origin_of_names(context, cut));
  std::size_t blocks = 0;
  for (std::size_t i = 0; i < cut.stretches.size(); ++i)
    blocks += i == 0 || cut.stretches[i].block != cut.stretches[i - 1].block ? 1 : 0;
  say(fmt::format("rows: {}{}", columns.empty() ? 0 : columns.front().outline().rows(),
                  blocks > 1 ? fmt::format(", in {} blocks", blocks) : ""));
  say(fmt::format("other lines: {} above the rows, {} notes among them, {} skipped", cut.preamble.size(),
                  cut.comment_lines, cut.strays));
  explain_columns(context.import, std::move(lines), columns);
}

std::string role_in_words(const Field& field) {
  if (field.origin == Origin::none) return std::string(to_string(field.role));
  return fmt::format("{} by {}", to_string(field.role), to_string(field.origin));
}

void explain_columns(const Import& import, std::vector<std::string> lines, const std::vector<Pinned>& columns) {
  const Schema schema = schema_of(columns);
  auto field = schema.fields.begin();
  for (const Pinned& column : columns) {
    const Outline outline = column.outline();
    std::string facts(to_string(outline.dtype));
    if (!outline.cell().empty()) facts += ' ' + to_string(outline.cell());
    if (column.meta().contains("unit")) facts += ", in " + column.meta()["unit"].as<std::string>();
    const std::size_t missing = count_missing(column);
    if (missing != 0) facts += fmt::format(", {} missing", missing);
    lines.push_back(fmt::format("column '{}': {}; {}", column.name, facts, role_in_words(*field++)));
  }
  for (std::string& line : lines) line = printable(line);
  import.explain(std::move(lines));
}

}  // namespace datafs::detail
