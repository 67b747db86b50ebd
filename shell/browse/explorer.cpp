#include "shell/browse/explorer.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace datafs::shell {

namespace {

using Object = Meta::Object;

constexpr std::chrono::seconds patience(2);
constexpr std::size_t most_rows = 500;
constexpr std::size_t most_fields = 300;
constexpr std::size_t most_entries = 1000;
constexpr std::size_t most_text = 64 << 10;

const std::vector<std::string> table_options = {"calc", "where", "sort", "columns", "by", "stat"};

// Text of any bytes, as JSON can hold it.
std::string shown(std::string_view text) { return is_utf8(text) ? std::string(text) : printable(text); }

// A .txt file is more often notes than a table.
Kind role_of(const DirEntry& entry) {
  const Format* format = find_format(entry.name);
  return entry.name.starts_with('.') || (format != nullptr && format->only_by_name) ? entry.kind : kind_by_name(entry);
}

// The extensions that a node can be downloaded with.
Meta::List forms_of(Kind kind) {
  Meta::List forms;
  if (kind == Kind::file) return forms;
  for (const Format* format : formats()) {
    if (format->is_written() && format->extension != ".npy" && format->extension != ".npz")
      forms.emplace_back(format->extension);
  }
  if (kind == Kind::value) forms.emplace_back(".npy");
  return forms;
}

template <class T, class Make>
const auto& kept(T& last, std::string key, Make make) {
  if (last.key != key) last = {std::move(key), make()};
  return last.value;
}

double coordinate(const Call& call, const std::string& option) {
  return parse_json_or_text(call.value(option)).as<double>();
}

}  // namespace

Explorer::Explorer(std::string root, const LoadOptions& options) : root_(std::move(root)), files_(options) {
  files_.open(root_);
  const SplitPath split = split_path(root_);
  files_.fence_in(split.is_folder ? split.on_disk : std::filesystem::canonical(split.on_disk).parent_path());
}

std::vector<std::string> Explorer::paths(const Call& call) const {
  std::vector<std::string> all = call.has("path") ? call.values("path") : std::vector<std::string>(1);
  for (std::string& path : all) {
    const std::vector<std::string> names = Path(path).names();
    if (std::ranges::count(names, "..") != 0 || path.find('\0') != std::string::npos)
      throw UsageError("a path may not have '..' in it");
    path = names.empty() ? root_ : fmt::format("{}/{}", root_, fmt::join(names, "/"));
  }
  return all;
}

std::string Explorer::version(const Call& call) {
  std::string all;
  for (const std::string& path : paths(call)) all += fmt::format("{}.", files_.refresh(path, patience));
  return all;
}

std::string Explorer::key(const Call& call, const std::vector<std::string>& ignored) {
  auto options = call.options;
  for (const std::string& option : ignored) options.erase(option);
  return fmt::format("{} {}", version(call), options);
}

const Table& Explorer::table(const Call& call) {
  return kept(table_, key(call, {"first", "count", "form"}), [&] {
    const Query query = query_of(call, paths(call));
    return (call.has("by") || call.has("stat") ? query_stats(files_, query, stats_query_of(call))
                                               : query_table(files_, query))
        .loaded();
  });
}

const Table& Explorer::plotted_table(const Call& call) {
  Call asked;
  for (const char* option : {"path", "calc", "where", "sort", "short", "flatten"}) {
    if (call.has(option)) asked.options[option] = call.values(option);
  }
  return kept(plotted_table_, key(asked, {}),
              [&] { return query_table(files_, for_plot(query_of(asked, paths(asked)))); });
}

const Plot& Explorer::picture(const Call& call) {
  return kept(picture_, key(call, {"width", "height", "form", "panel", "at-x", "at-y"}),
              [&] { return datafs::plot(plotted_table(call), plot_options_of(call)); });
}

Meta Explorer::list(const Call& call) {
  version(call);
  std::vector<DirEntry> entries = files_.list(paths(call).front());
  std::erase_if(entries, [](const DirEntry& entry) { return entry.name == ".datafs.json"; });
  const std::size_t count = std::min(entries.size(), call.count("count", most_entries));
  Meta::List listed;
  listed.reserve(count);
  for (const DirEntry& entry : std::span(entries).first(count))
    listed.emplace_back(Object{{"name", shown(entry.name)}, {"kind", to_string(role_of(entry))}});
  return Object{{"entries", std::move(listed)}, {"total", entries.size()}};
}

Meta Explorer::node(const Call& call) {
  version(call);
  Pinned found = files_.open(paths(call).front());
  found.expand(1);
  Meta::List meta;
  for (const auto& [name, value] : found.meta().items()) meta.emplace_back(Meta::List{name, to_json_or_text(value)});
  Meta about = Object{{"root", shown(root_)},
                      {"kind", to_string(found.kind)},
                      {"meta", std::move(meta)},
                      {"queries", found.meta()["queries"].items()}};
  about.set("forms", forms_of(found.kind));
  if (found.is_directory()) return about;
  const Outline outline = found.outline();
  about.set("type", to_string(outline.dtype));
  about.set("shape", outline.shape);
  if (found.kind == Kind::file && outline.rows() <= most_text) {
    if (const Array bytes = found.elements(); is_utf8(bytes.bytes().view())) about.set("text", bytes.bytes().view());
  }
  return about;
}

// The same place in the other files of that kind in the folder, and in its neighbours.
Meta Explorer::peers(const Call& call) {
  const SplitPath split = split_path(paths(call).front());
  Meta::List found;
  if (split.is_folder || !split_path(root_).is_folder) return found;
  const Path folder = split.on_disk.parent_path().string();
  std::vector<Path> folders = {folder};
  if (folder.names().size() > Path(root_).names().size()) {
    folders.clear();
    for (const DirEntry& entry : files_.list(folder.parent_path())) {
      if (entry.is_directory()) folders.push_back(entry.path);
    }
  }
  for (const Path& one : folders) {
    for (const DirEntry& entry : files_.list(one)) {
      if (entry.is_directory() || find_format(entry.name) != find_format(split.on_disk.string()) || found.size() == 200)
        continue;
      std::vector<std::string> names = entry.path.names();
      names.erase(names.begin(), names.begin() + std::ssize(Path(root_).names()));
      names.insert(names.end(), split.inner.begin(), split.inner.end());
      found.emplace_back(shown(fmt::format("{}", fmt::join(names, "/"))));
    }
  }
  return found;
}

// Cells are text, since JavaScript's numbers do not hold all of ours.
Meta Explorer::rows(const Call& call) {
  const Table& whole = table(call);
  const std::size_t first = std::min(call.count("first", 0), whole.rows());
  const Table part = whole.slice(first, first + std::min(call.count("count", 100), most_rows));
  Meta::List fields;
  std::vector<Meta::List> cells(part.rows());
  std::size_t all_fields = 0;
  for (std::size_t c = 0; c < part.columns(); ++c) {
    const Array column = part.column(c);
    all_fields += column.cell_size();
    for (std::size_t e = 0; e < column.cell_size() && fields.size() < most_fields; ++e) {
      fields.emplace_back(Object{{"name", shown(element_name(part.source(c).name, column.cell(), e))},
                                 {"text", column.dtype() == DType::string},
                                 {"sortable", column.cell().empty() && !is_complex(column.dtype())}});
      for (std::size_t row = 0; row < part.rows(); ++row)
        cells[row].emplace_back(element_text(column, row * column.cell_size() + e));
    }
  }
  return Object{{"total", whole.rows()},
                {"first", first},
                {"fields", std::move(fields)},
                {"allFields", all_fields},
                {"cells", cells}};
}

Meta Explorer::plot(const Call& call) {
  const std::string svg = to_svg(picture(call), {call.count("width", SvgOptions().width), call.count("height", 0)});
  const Table& source = plotted_table_.value;
  Meta::List columns;
  for (const auto& [name, drawn] : plottable_columns(source, plot_options_of(call)))
    columns.emplace_back(Object{{"name", shown(name)}, {"drawn", drawn}});
  const bool has_rows =
      std::ranges::any_of(picture_.value.panels, [](const Panel& panel) { return panel.note.starts_with("row "); });
  return Object{{"svg", svg}, {"columns", std::move(columns)}, {"rows", source.rows()}, {"byRow", has_rows}};
}

std::optional<Meta> Explorer::answer(std::string_view question, const Call& call) {
  const std::lock_guard lock(mutex_);
  if (question == "version") return version(call);
  if (question == "list") return list(call);
  if (question == "node") return node(call);
  if (question == "peers") return peers(call);
  if (question == "rows") return rows(call);
  if (question == "plot") return plot(call);
  if (question != "probe") return std::nullopt;
  // Of the picture that the page is showing, though the data may have moved on.
  const std::string asked = key(call, {"width", "height", "form", "panel", "at-x", "at-y"});
  const auto options_in = [](const std::string& key) { return key.substr(key.find(' ') + 1); };
  const Plot& shown_now = options_in(asked) == options_in(picture_.key) ? picture_.value : picture(call);
  const std::size_t panel = call.count("panel", 0);
  return panel < shown_now.panels.size()
             ? probe(shown_now.panels[panel], coordinate(call, "at-x"), coordinate(call, "at-y"))
             : std::vector<std::string>();
}

Explorer::Download Explorer::download(const Call& call) {
  std::unique_lock lock(mutex_);
  version(call);
  const std::vector<std::string> all = paths(call);
  Pinned node = files_.open(all.front());
  if (node.kind == Kind::file) return {node.name, files_.open_file(all.front())};
  const Format* format = find_format(call.value("form"));
  if (format == nullptr || !format->is_written())
    throw UsageError(fmt::format("there is no form '{}'", call.value("form")));
  std::string name = node.name + std::string(format->extension);
  if (format->extension == ".svg") return {name, InputFile(name, to_svg(picture(call)))};
  if (all.size() > 1 ||
      std::ranges::any_of(table_options, [&](const std::string& option) { return call.has(option); })) {
    const bool was_value = !node.is_directory();
    node = table(call).to_directory();
    if (was_value && node.children.size() == 1) node = Pinned(node.children.front());
  }
  lock.unlock();
  return {name, write_to_scratch(*format, std::move(node))};
}

}  // namespace datafs::shell
