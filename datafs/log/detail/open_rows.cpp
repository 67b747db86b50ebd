// `LogState`: the open rows as metadata, for a checkpoint. docs/format.md gives its form.
#include <algorithm>
#include <charconv>

#include "datafs/base/text.hpp"
#include "datafs/log/detail/state.hpp"

namespace datafs::detail {
namespace {

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  hex.reserve(2 * bytes.size());
  for (const char byte : bytes) {
    hex += digits[static_cast<unsigned char>(byte) / 16];
    hex += digits[static_cast<unsigned char>(byte) % 16];
  }
  return hex;
}

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (; !hex.empty(); hex.remove_prefix(2)) {
    unsigned char byte = 0;
    if (hex.size() < 2 || std::from_chars(hex.data(), hex.data() + 2, byte, 16).ptr != hex.data() + 2)
      fail(Errc::damaged, "it is not hexadecimal");
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

// Numbers keep their bytes, since JSON would not keep every NaN.
Meta encoded(const Array& row) {
  if (row.has_missing_rows()) return nullptr;
  if (row.dtype() != DType::string) return to_hex(row.bytes().view());
  const View<std::string> texts(row);
  return Meta::List(texts.begin(), texts.end());
}

Array decoded(const Meta& value, const LogColumn& column) {
  if (value.is_null()) return Array::blank(column.dtype, 1, column.cell);
  Shape shape = column.cell;
  shape.insert(shape.begin(), 1);
  if (column.dtype != DType::string)
    return Array::from_bytes(column.dtype, shape, Bytes::adopt(from_hex(value.as<std::string>())));
  std::vector<std::string> texts;
  for (const Meta& text : value.list()) texts.push_back(text.as<std::string>());
  return Array(texts).reshaped(shape);
}

bool has_value(const LogStat& stat) {
  return stat.pending.is_set() || std::ranges::any_of(stat.counts, [](std::int64_t count) { return count != 0; });
}

Meta encoded_value(LogStat& stat) {
  stat.stage();
  stat.column->stage_as_rows();
  const Array row = stat.column->rows;
  stat.column->unstage();
  return encoded(row);
}

void restore_counts(LogStat& stat, const Meta& value) {
  stat.lacks_counts = false;
  if (value.is_null()) return;
  stat.counts = decoded(value, *stat.column).as<std::vector<std::int64_t>>();
  ++stat.pending.times_set;
}

}  // namespace

// They are sorted by name, since a program that has resumed has its stats in another order.
Meta LogState::waiting_values(const std::function<bool(const LogStat&)>& is_taken) {
  Meta::Object values;
  for (const auto& stat : stats) {
    if (is_taken(*stat)) continue;
    if (has_value(*stat)) {
      values.emplace_back(stat->name, encoded_value(*stat));
    } else if (!stat->edges.empty() && !stat->lacks_counts) {
      values.emplace_back(stat->name, nullptr);  // so that a resume knows that no counts are lost
    }
  }
  if (values.empty()) return nullptr;
  std::ranges::sort(values, {}, &Meta::Object::value_type::first);
  return Meta::Object{{"values", std::move(values)}};
}

Meta LogState::open_rows_after(std::optional<std::size_t> ending) {
  if (checkpoints_ == 0) return {};
  return waiting_values([&](const LogStat& stat) {
    return ending ? stat.level == *ending : std::ranges::count(lowest_counts_, &stat) != 0;
  });
}

void LogState::store_open_rows(const Meta& open_rows) const {
  const auto& before = Access::node(dir).meta;
  if (!before || (*before)[open_rows_key] == open_rows) return;
  auto meta = std::make_shared<Meta>(*before);
  meta->erase(open_rows_key);
  if (!open_rows.is_null()) meta->set(open_rows_key, open_rows);
  replace_meta(std::move(meta));
}

void LogState::begin_checkpoint() {
  follow_edits();
  Meta open_rows = waiting_values([](const LogStat&) { return false; });
  if (step() != step_after_rows()) open_rows.set("step", step());
  transact(*Access::tree(dir), [&](Transaction&) { store_open_rows(open_rows); });
  ++checkpoints_;
}

void LogState::end_checkpoint() {
  if (--checkpoints_ == 0) transact(*Access::tree(dir), [&](Transaction&) { store_open_rows({}); });
}

void LogState::restore_open_rows() {
  const Meta open_rows = dir.meta()[open_rows_key];
  for (const Meta::Object::value_type& entry : open_rows["values"].items()) {
    const std::optional<std::size_t> index = find(entry.first);
    if (!index) continue;  // its column has been removed since
    LogStat& stat = *stats[*index];
    doing("restore the open row of", stat.name, [&] {
      if (!stat.counts.empty()) return restore_counts(stat, entry.second);
      set(stat, decoded(entry.second, *stat.column));
      stat.pending.setter = nullptr;  // any thread may set it again
    });
  }
  if (const Meta::List& step = open_rows["step"].list(); step.size() == levels.size()) {
    for (std::size_t i = 0; i < levels.size(); ++i) levels[i].counter = step[i].as<std::int64_t>();
  }
  dir.remove_meta({}, open_rows_key);
}

}  // namespace datafs::detail
