// `Updater`: text.
#include <tsl/robin_map.h>

#include <algorithm>

#include "datafs/io/text/read.hpp"
#include "datafs/live/edit.hpp"
#include "datafs/live/failed_numbers.hpp"
#include "datafs/live/held_writes.hpp"
#include "datafs/live/log_table.hpp"
#include "datafs/live/overlap.hpp"
#include "datafs/live/update.hpp"
#include "datafs/store/detail/mirror.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/names.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t sample_size = 4 << 10;

bool is_constant(const Array& column) {
  for (std::size_t row = 1; row < column.rows(); ++row) {
    if (column.slice(row, row + 1) != column.slice(0, 1)) return false;
  }
  return column.rows() != 0;
}

bool repeats(const Array& column, const Array& scalar) {
  if (!is_constant(column)) return false;
  return column.slice(0, 1).reshaped({}) == scalar || (shows_nothing(column, 0) && shows_nothing(scalar, 0));
}

// A first row's 1 does not promise that the next will be whole too. One too large for that is taken at its word.
std::optional<Array> floats_for_first_rows(const Array& column) {
  if (!is_integer(column.dtype())) return std::nullopt;
  const Array floats = column.astype(DType::float64);
  return first_coarse_float(floats) ? std::nullopt : std::optional(floats);
}

// Takes back what the table did to show a value: repeating a scalar, and padding a short column.
Array as_before(const Array& column, const Outline& before, std::size_t table_rows) {
  const Shape cell = before.cell();
  if (column.cell() != cell)
    fail(Errc::wrong_shape, "its rows have shape {}, not {}", to_string(cell), to_string(column.cell()));
  if (before.shape.empty() && !is_constant(column)) fail(Errc::wrong_shape, "it is a scalar, and so takes one value");
  if (before.shape.empty()) return column.slice(0, 1).reshaped({});
  std::size_t rows = column.rows();
  while (before.rows() < table_rows && rows > before.rows() && column.is_missing(rows - 1)) --rows;
  return column.slice(0, rows);
}

// Calls `use(column name, path, node)` for each node below `dir`, parents first.
template <class PinnedDir, class Use>
void each_node(PinnedDir& dir, const std::string& prefix, const Path& path, const Use& use) {
  for (PinnedDir& child : dir.children) {
    const std::string name = prefix + column_name(child);
    use(name, path / child.name, child);
    each_node(child, name + '/', path / child.name, use);
  }
}

using PlacedValues = std::vector<std::pair<std::vector<std::string>, Pinned>>;

// Each value goes at its path, of which `depth` names lead to this directory.
Pinned directory_of(PlacedValues values, std::size_t depth) {
  Pinned dir;
  std::vector<PlacedValues> below;
  tsl::robin_map<std::string, std::size_t> positions;
  for (PlacedValues::value_type& placed : values) {
    const std::vector<std::string>& path = placed.first;
    const std::string name = path[depth];
    const bool is_here = depth + 1 == path.size();
    const auto [known, is_new] = positions.try_emplace(name, below.size());
    if (!is_new && (is_here || below[known->second].empty()))
      fail(std::errc::file_exists, "'{}' cannot be both a column and a directory of columns", name);
    if (is_new) below.emplace_back();
    if (is_new) dir.children.emplace_back();
    if (is_here) {
      dir.children.back() = std::move(placed.second);
    } else {
      below[known->second].push_back(std::move(placed));
    }
  }
  for (const auto& [name, position] : positions) {
    if (!below[position].empty()) dir.children[position] = directory_of(std::move(below[position]), depth + 1);
    dir.children[position].name = name;
  }
  return dir;
}

// `to_directory` would rather escape a name than change the order. Here the columns that `old` has stay where they are.
Pinned directory_like(const Pinned& old, const Table& table) {
  tsl::robin_map<std::string, Path> paths;
  each_node(old, "", {}, [&](const std::string& name, const Path& path, const Pinned& node) {
    if (node.kind == Kind::value && !is_hidden(node.meta())) paths.emplace(name, path);
  });
  PlacedValues values;
  Pinned fresh = table.to_directory();
  each_node(fresh, "", {}, [&](const std::string& name, const Path& path, const Pinned& node) {
    if (!node.is_directory()) values.emplace_back((paths.contains(name) ? paths.at(name) : path).names(), node);
  });
  return directory_of(std::move(values), 0);
}

// Puts each node at its position among the children, or last. The positions rise.
void insert_all(Pinned& dir, std::vector<std::pair<std::size_t, Pinned>> nodes) {
  std::vector<Pinned> others = std::exchange(dir.children, {});
  auto next = others.begin();
  for (std::pair<std::size_t, Pinned>& node : nodes) {
    while (dir.children.size() < node.first && next != others.end()) dir.children.push_back(std::move(*next++));
    dir.children.push_back(std::move(node.second));
  }
  std::move(next, others.end(), std::back_inserter(dir.children));
}

// Adds to `fresh` what `old` has that its table does not show. Returns the highest id in `old`.
std::uint64_t keep_unshown(Pinned& fresh, const Pinned& old) {
  std::uint64_t newest = old.id;
  fresh.shared_meta = old.shared_meta;
  tsl::robin_map<std::string_view, Pinned*> by_name;
  for (Pinned& child : fresh.children) by_name.emplace(child.name, &child);
  std::vector<std::pair<std::size_t, Pinned>> kept;
  for (std::size_t i = 0; i < old.children.size(); ++i) {
    const Pinned& child = old.children[i];
    Pinned* found = by_name.contains(child.name) ? by_name.at(child.name) : nullptr;
    const bool unshown =
        child.kind == Kind::file || is_hidden(child.meta()) || (child.is_directory() && child.children.empty());
    if (unshown && found != nullptr) fail(std::errc::file_exists, "'{}' exists, and is not a column", child.name);
    newest = std::max(newest, child.id);
    if (unshown) {
      kept.emplace_back(i, child);
    } else if (child.is_directory()) {
      Pinned rest{.name = child.name};
      newest = std::max(newest, keep_unshown(found != nullptr && found->is_directory() ? *found : rest, child));
      if (!rest.children.empty() && found != nullptr)
        fail(std::errc::file_exists, "'{}' is a directory that holds more than columns", child.name);
      if (!rest.children.empty()) kept.emplace_back(i, std::move(rest));
    } else if (found != nullptr) {
      found->shared_meta = child.shared_meta;
    }
  }
  insert_all(fresh, std::move(kept));
  return newest;
}

std::uint64_t newest_id(const Pinned& node) {
  std::uint64_t newest = node.id;
  for (const Pinned& child : node.children) newest = std::max(newest, newest_id(child));
  return newest;
}

}  // namespace

std::size_t whole_lines(std::string_view text, bool only_first) {
  std::size_t end = 0;
  bool quoted = false;
  bool may_open = true;  // a quote within a field is only a character
  for (std::size_t i = 0; i < text.size() && (end == 0 || !only_first); ++i) {
    const bool toggles = text[i] == '"' && (quoted || may_open);
    quoted = quoted != toggles;
    may_open = toggles || std::string_view(",\t\n").find(text[i]) != std::string_view::npos;
    if (text[i] == '\n' && !quoted) end = i + 1;
  }
  return end;
}

Table Updater::parse(const Pinned& node, const Form& form, const Bytes& bytes, bool headless,
                     const TextProgress& progress) const {
  const Table existing = table(node);
  TextModel model{.headless = headless, .style = *form.format->text};
  if (headless) model.header = TextWriter(existing, {model.style}).header();
  const std::lock_guard lock(mutex_);
  for (std::size_t c = 0; c < existing.columns(); ++c) {
    const Pinned& value = existing.source(c);
    const Outline outline = value.outline();
    const bool typed = value.id <= progress.newest_typed && (outline.rows() != 0 || !untyped_.contains(value.id));
    const Shape cell = outline.cell();
    model.columns.push_back({value.name, model.width, cell, typed ? std::optional(outline.dtype) : std::nullopt});
    model.width += count_of(cell);
  }
  // A line or two cannot tell a decimal comma from a list.
  LoadOptions options = *import_.options;
  if (headless) options.text.decimal = '.';
  return parse_text(bytes, form.node + std::string(form.format->extension), Import(options), model);
}

// The columns that are there take their rows first, in one commit with what the program appends. New columns, and
// those that are left out, are a matter of the tree alone.
void Updater::write_columns(const Dir& dir, const Pinned& before, Pinned fresh, std::uint64_t newest, std::size_t rows,
                            const TextProgress& progress) const {
  tsl::robin_map<std::string, Pinned*> written;
  each_node(fresh, "", {}, [&](const std::string&, const Path& path, Pinned& node) {
    if (node.kind == Kind::value && node.id == 0) written.emplace(path.string(), &node);
  });
  const Table existing = table(before);
  std::vector<TableEdit::Column> columns;
  each_node(before, "", {}, [&](const std::string& name, const Path& path, const Pinned& value) {
    if (value.kind != Kind::value || !existing.contains(name)) return;
    TableEdit::Column& column = columns.emplace_back(TableEdit::Column{path, value});
    const auto found = written.find(path.string());
    if (found == written.end() || found->second->array.dtype() != value.outline().dtype) return;
    column.written = found->second->array;
    found->second->id = value.id;
    written.erase(found);
  });
  const TableEdit edit(seen_, dir, std::move(columns), rows, progress.version());
  if (!written.empty() && edit.drops_later_rows()) {
    fail(std::errc::invalid_argument,
         "the program has added rows since it was read, which a column that takes another's place would lack; rename "
         "a column with mv");
  }
  newest = edit.newest_seen().value_or(newest);
  if (const auto warning = edit.apply()) warn(*warning);
  update_to(dir, fresh, newest);
  for (const auto& [path, node] : written) {
    const Pinned made = dir.pin(path);
    seen_.note_written({}, Array::no_row, {made.id, made.rewritten, node->array.rows()});
  }
}

std::size_t Updater::write_table(const Dir& dir, const Form& form, const Bytes& bytes, bool apply,
                                 const TextProgress& progress) const {
  const Pinned node = dir.pin(form.node);
  check_levels_are_apart(node);
  const bool bare = form.format->text == TextStyle::bare;
  if (bare && node.kind == Kind::value && node.outline() == Outline{DType::string, {}}) {
    const std::string_view text = bytes.view();
    if (apply) dir.set(form.node, text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0)));
    return 1;
  }
  Table parsed = parse(node, form, bytes, bare, progress);
  if (!apply && parsed.rows() == 0) return 0;
  const Table existing = table(node);
  if (apply) parsed = with_failed_numbers_of(existing, std::move(parsed));
  if (node.kind == Kind::value) {
    if (parsed.columns() != 1)
      fail(Errc::wrong_shape, "it is one value, and the text has {} columns", parsed.columns());
    const Array array = as_before(parsed.column(0), node.outline(), 0).astype(node.outline().dtype);
    if (apply) write_value(dir, form.node, node, array, progress.version());
    return parsed.rows();
  }
  const std::vector<std::string> names = parsed.names();
  if (parsed.rows() == 0 && existing.columns() != 0 &&
      std::ranges::none_of(names, [&](const std::string& name) { return existing.contains(name); })) {
    fail(Errc::malformed, "the text has no rows, and none of the table's columns");
  }
  Pinned fresh = directory_like(node, parsed);
  each_node(fresh, "", {}, [&](const std::string& name, const Path&, Pinned& value) {
    if (value.is_directory() || !existing.contains(name)) return;
    const Outline before = existing.source(existing.position(name)).outline();
    value.array = doing("update", name, [&] { return as_before(value.array, before, existing.rows()); });
  });
  const std::uint64_t newest = keep_unshown(fresh, node);
  if (!apply) return parsed.rows();
  write_columns(dir.open_dir(form.node), node, std::move(fresh), newest, parsed.rows(), progress);
  if (parsed.rows() != 0) return parsed.rows();
  const Table made = table(dir.pin(form.node));
  const std::lock_guard lock(mutex_);
  for (std::size_t c = 0; c < made.columns(); ++c) {
    if (!existing.contains(made.source(c).name)) untyped_.insert(made.source(c).id);
  }
  return 0;
}

// Adds the rows of `parsed` to the columns of the same names. The scalars of a table of series stay as they are.
void Updater::add_rows(const Dir& dir, const Form& form, Pinned node, const Table& existing,
                       const Table& parsed) const {
  check_levels_are_apart(node);
  if (const std::optional<LogTable> level = LogTable::around(dir, form.node)) {
    const Path top = dir.path() / form.node;
    std::vector<Path> paths = {top};
    each_node(node, "", top, [&](const std::string& name, const Path& path, const Pinned&) {
      if (existing.contains(name)) paths.push_back(path);
    });
    level->check_is_whole(paths);
    level->check_can_append(parsed);
  }
  const auto note_rows = [&] {
    for (std::size_t c = 0; c < existing.columns(); ++c)
      seen_.note_appended(existing.source(c), existing.rows() + parsed.rows());
  };
  if (node.kind == Kind::value) {
    dir.append(form.node, parsed.column(0));
    return note_rows();
  }
  bool has_series = false;
  for (std::size_t c = 0; c < existing.columns(); ++c)
    has_series = has_series || !existing.source(c).outline().shape.empty();
  Row rows;
  each_node(node, "", {}, [&](const std::string& name, const Path& path, const Pinned& value) {
    if (value.kind != Kind::value || !existing.contains(name)) return;
    const Array column = parsed.column(name);
    if (!has_series || !value.outline().shape.empty()) {
      rows.emplace_back(path, column);
    } else if (!repeats(column, value.elements())) {
      fail(Errc::wrong_shape, "'{}' is a scalar, so a new row must repeat it", name);
    }
  });
  dir.open_dir(form.node).append_rows(rows);
  note_rows();
}

// False, with nothing changed, if only the whole text can tell what they mean or what is wrong with them.
bool Updater::add_new_lines(const Dir& dir, const Form& form, std::string_view text, TextProgress& progress) const try {
  const std::string_view lines = text.substr(progress.bytes);
  Pinned node = dir.pin(form.node);
  const Table existing = table(node);
  if (existing.rows() != progress.rows || whole_lines(lines) != lines.size()) return false;
  for (std::size_t c = 0; c < existing.columns(); ++c) {
    if (existing.source(c).outline().shape.empty()) return false;
  }
  std::string both = std::string(text.substr(0, progress.sample_bytes)).append(lines);
  const Table parsed = parse(node, form, Bytes::adopt(std::move(both)), form.format->text == TextStyle::bare);
  if (parsed.columns() != existing.columns() || parsed.rows() <= progress.sample_rows) return false;
  const Table added = parsed.slice(progress.sample_rows, parsed.rows());
  add_rows(dir, form, std::move(node), existing, added);
  progress.bytes = text.size();
  progress.rows += added.rows();
  return true;
} catch (const Error&) {
  return false;
}

void Updater::write_text(const Dir& dir, const Form& form, std::string_view text, TextProgress& progress) const {
  if (hold(dir, form, text)) return;
  if (progress.has_rows() && add_new_lines(dir, form, text, progress)) return;
  const std::uint64_t newest_typed = std::min(progress.newest_typed, newest_id(dir.pin(form.node)));
  std::size_t rows = 0;
  change_node(dir, form.node, [&] { rows = write_table(dir, form, Bytes::copy(text), true, progress); });
  progress = {.newest_typed = newest_typed};
  if (whole_lines(text) != text.size()) return;
  const Pinned node = dir.pin(form.node);
  progress.sample_bytes = whole_lines(text.substr(0, sample_size));
  // A wide table's header and first row are longer than that.
  const std::size_t header = whole_lines(text, true);
  progress.sample_bytes = std::max(progress.sample_bytes, header + whole_lines(text.substr(header), true));
  try {
    const Bytes sample = Bytes::copy(text.substr(0, progress.sample_bytes));
    progress.sample_rows = parse(node, form, sample, form.format->text == TextStyle::bare).rows();
  } catch (const Error&) {
    // As for a string scalar, which is no table.
  }
  if (progress.sample_rows == 0) return;
  progress.bytes = text.size();
  progress.rows = rows;
}

std::size_t Updater::append(const Dir& dir, const Form& form, std::string_view text) {
  refuse_if_held(dir, form.node);
  if (form.kind == Kind::file) {
    dir.series<std::uint8_t>(form.node).append(
        std::span(reinterpret_cast<const std::uint8_t*>(text.data()), text.size()));
    return text.size();
  }
  const std::size_t used = whole_lines(text);
  if (used == 0) return 0;
  Pinned node = dir.pin(form.node);
  const Table existing = table(node);
  const bool first = existing.columns() == 0;
  Table parsed = parse(node, form, Bytes::copy(text.substr(0, used)), !first);
  if (parsed.rows() == 0 && first) write_table(dir, form, Bytes::copy(text.substr(0, used)), true);
  if (parsed.rows() == 0) return used;
  if (node.kind == Kind::value) {
    add_rows(dir, form, std::move(node), existing, parsed);
    return used;
  }

  bool retyped = first;
  std::vector<Pinned> columns;
  for (std::size_t c = 0; c < parsed.columns(); ++c) {
    const Outline before = first ? Outline{DType::float64, {0}} : existing.source(c).outline();
    const Array column = parsed.column(c);
    const auto floats = is_integer(before.dtype) ? std::nullopt : floats_for_first_rows(column);
    columns.push_back(floats ? Pinned::value(parsed.source(c).name, *floats) : parsed.source(c));
    retyped = retyped || (!floats && column.dtype() != before.dtype);
  }
  parsed = Table::of_values(std::move(columns));
  if (retyped && existing.rows() == 0) {
    Pinned fresh = directory_like(node, parsed);
    const std::uint64_t newest = keep_unshown(fresh, node);
    update_to(dir.open_dir(form.node), fresh, newest);
    return used;
  }
  add_rows(dir, form, std::move(node), existing, parsed);
  return used;
}

}  // namespace datafs::detail
