#include "datafs/query/labels.hpp"

#include <algorithm>

#include "datafs/model/detail/names.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/query/detail/compared_runs.hpp"
#include "datafs/query/options.hpp"
#include "datafs/table/detail/keys.hpp"

namespace datafs {

using namespace detail;

namespace {

// A clock may differ between the rows of a step, so it serves only if nothing counts them.
Names counters_or_clocks(const Schema& schema) {
  Names counters, clocks;
  for (const Field& field : schema.fields) {
    if (!is_real(field.type) || !field.cell.empty()) continue;
    const bool is_declared = field.role == Role::index && field.origin != Origin::convention;
    if (is_declared || is_counter_name(field.name) || suggests_a_counter(field.name)) counters.push_back(field.name);
    if (suggests_a_clock(field.name)) clocks.push_back(field.name);
  }
  return counters.empty() ? clocks : counters;
}

std::string condition_for_text(const std::string& column, std::string_view text) {
  std::string literal;
  for (const char c : text) literal.append(c == '"' ? 2 : 1, c);
  return fmt::format("{} == \"{}\"", as_term(column), literal);
}

RowLabel label_of_rows(const Table& rows, const std::string& column) {
  const Array texts = rows.column(column);
  Names values;
  for (const std::size_t row : find_groups(rows, {column}).first_rows) {
    if (!texts.is_missing(row)) values.emplace_back(texts.text(row));
  }
  std::ranges::stable_sort(values, {}, place_of_phase);
  RowLabel label{.column = column, .has_held_out = !values.empty() && place_of_phase(values[0]) < place_of_phase("")};
  for (const std::string& value : values) label.conditions.push_back(condition_for_text(column, value));
  return label;
}

}  // namespace

std::string as_term(const std::string& column) {
  const bool is_word =
      std::ranges::all_of(column, [](unsigned char c) { return std::isalpha(c) != 0 || c == '_' || c == '/'; });
  return is_word && column != "and" && column != "or" && column != "not" ? column : in_backticks(column);
}

std::vector<RowLabel> labels_within_steps(const Table& rows, const Names& measured, const Names& runs) {
  const Schema schema = rows.schema();
  const Names counters = counters_or_clocks(schema), steps = union_of(runs, counters);
  Names texts;
  for (const Field& field : schema.fields) {
    const bool is_text = field.type == DType::string && field.cell.empty() && field.role != Role::parameter;
    if (!is_text || is_among(runs, field.name) || is_among(measured, field.name)) continue;
    // One that hardly recurs is a message or a date.
    if (2 * count_settings(rows, {field.name}) <= rows.rows() + 2) texts.push_back(field.name);
  }
  const auto may_be_a_label = [&](const std::string& text) {
    const auto splits = [&](const Names& keys) {
      return count_settings(rows, union_of(keys, {text})) > count_settings(rows, keys);
    };
    return splits(runs) && (splits(steps) || label_of_rows(rows, text).has_held_out);
  };
  std::vector<RowLabel> labels;
  if (counters.empty() || std::ranges::none_of(texts, may_be_a_label)) return labels;
  for (const std::string& name : measured) {
    if (!rows.contains(name) || is_among(steps, name)) continue;
    const Array values = rows.column(name);
    const Table own = rows.filter([&](std::size_t row) { return !values.is_missing(row); });
    const std::size_t all_runs = count_settings(own, runs), all_steps = count_settings(own, steps);
    const bool tell_rows_apart = count_settings(own, union_of(steps, texts)) == own.rows();
    for (const std::string& text : texts) {
      if (std::ranges::count(labels, text, &RowLabel::column) != 0) continue;
      if (count_settings(own, union_of(runs, {text})) == all_runs) continue;
      RowLabel label = label_of_rows(own, text);
      const bool parts_steps = tell_rows_apart && count_settings(own, union_of(steps, {text})) > all_steps;
      if (label.conditions.size() > 1 && (parts_steps || label.has_held_out)) labels.push_back(std::move(label));
    }
  }
  return labels;
}

}  // namespace datafs
