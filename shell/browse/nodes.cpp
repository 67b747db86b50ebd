// What the page asks about one node, and its neighbours.
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/io/fields.hpp"
#include "datafs/io/folder_format.hpp"
#include "shell/browse/explorer.hpp"
#include "shell/browse/operands.hpp"
#include "shell/browse/plain_file.hpp"

namespace datafs::shell {
namespace {

// Such a file is more often notes or settings than a table.
bool may_be_prose(const Format* format) {
  return format != nullptr &&
         (format->extension == ".txt" || format->extension == ".dat" || format->extension == ".json");
}

Kind role_of(const DirEntry& entry) {
  return entry.name.starts_with('.') || may_be_prose(find_format(entry.name)) ? entry.kind : kind_by_name(entry);
}

bool may_be_field(const Pinned& node) try {
  return node.kind == Kind::value && node.outline().shape.size() > 1 && node.outline().dtype != DType::string;
} catch (const Error&) {
  return false;  // its own view says why
}

// The extensions that a node can be downloaded with.
Meta::List forms_of(const Pinned& node) {
  constexpr std::size_t most_looked_at = 300;
  constexpr std::array<std::string_view, 4> seldom_wanted = {".npy", ".npz", ".hdf5", ".nc4"};
  Meta::List forms;
  for (const Format* format : formats()) {
    if (format->is_written() && !holds_fields(format->extension) &&
        std::ranges::count(seldom_wanted, format->extension) == 0)
      forms.emplace_back(format->extension);
  }
  if (node.kind == Kind::value) forms.emplace_back(".npy");
  const auto children = std::span(node.children).first(std::min(node.children.size(), most_looked_at));
  if (may_be_field(node) || std::ranges::any_of(children, may_be_field)) forms.emplace_back(".vti");
  return forms;
}

// Whether the series beside a tensor count its rows, so that it is best seen as a column of their table.
bool has_counters(Pinned dir, const Pinned& tensor) {
  dir.expand(1);
  if (tensor.outline().shape.size() < 2 || dir.children.empty() || dir.children.front().kind != Kind::value)
    return false;
  const Outline first = dir.children.front().outline();
  return is_integer(first.dtype) && first.shape.size() == 1 && first.rows() > 1 &&
         first.rows() + 1 >= tensor.outline().rows() && first.rows() <= tensor.outline().rows() + 1;
}

}  // namespace

Pinned Explorer::open_to_show(const std::string& path) {
  return files_.open(path, may_be_prose(find_format(path)) ? OpenAs::copy : OpenAs::named);
}

Meta Explorer::list(const Call& call) {
  constexpr std::size_t most_entries = 1000;
  version(call);
  std::vector<DirEntry> entries = files_.list(first_path(call));
  std::erase_if(entries, [](const DirEntry& entry) { return entry.name == ".datafs.json"; });
  const std::size_t count = std::min(entries.size(), call.count("count", most_entries));
  Meta::List listed;
  listed.reserve(count);
  for (const DirEntry& entry : std::span(entries).first(count))
    listed.emplace_back(Meta::Object{{"name", shown(entry.name)}, {"kind", to_string(role_of(entry))}});
  return Meta::Object{{"entries", std::move(listed)}, {"total", entries.size()}};
}

Meta Explorer::node(const Call& call) {
  constexpr std::size_t usual_text = std::size_t{256} << 10;
  constexpr std::size_t most_text = std::size_t{16} << 20;
  version(call);
  const std::string path = first_path(call);
  const SplitPath split = files_.split(path);
  const bool is_alone = asked_paths(call) == std::vector{path};
  Pinned found = open_to_show(path);
  found.expand(1);
  Meta::List meta;
  for (const auto& [name, value] : found.meta().items()) meta.emplace_back(Meta::List{name, to_json_or_text(value)});
  Meta about =
      Meta::Object{{"root", shown(root_)},
                   {"kind", to_string(found.kind)},
                   {"meta", std::move(meta)},
                   {"queries", found.meta()["queries"].items()},
                   {"forms", found.kind == Kind::file ? Meta::List() : forms_of(found)},
                   {"isFile", is_alone && (found.kind == Kind::file || (!split.is_folder && split.inner.empty()))}};
  if (found.is_directory()) {
    const auto is_events = [](const Pinned& child) { return child.name.find("tfevents") != std::string::npos; };
    about.set("runs", is_alone ? find_runs(files_, path).size() : 0);
    about.set("isTable", std::ranges::count(found.children, Kind::value, &Pinned::kind) != 0 ||
                             std::ranges::any_of(found.children, is_events) ||
                             find_folder_format(files_, path) != nullptr);
    return about;
  }
  const Outline outline = found.outline();
  about.set("type", to_string(outline.dtype));
  about.set("shape", outline.shape);
  if (found.kind == Kind::value) {
    about.set("hasCounters", is_alone && path != root_ && !split.inner.empty() &&
                                 has_counters(files_.open(Path(path).parent_path().string()), found));
    return about;
  }
  const InputFile file = files_.open_file(path);
  const std::size_t wanted = std::min(call.count("bytes", usual_text), most_text);
  about.set("isImage", !image_type(file).empty());
  if (const std::optional<std::string> text = start_of_text(file, wanted)) {
    about.set("text", *text);
    about.set("isCut", wanted < file.size());
    about.set("hasMore", wanted < std::min<std::uint64_t>(file.size(), most_text));
  }
  return about;
}

Explorer::Download Explorer::image(const Call& call) {
  const std::lock_guard lock(mutex_);
  version(call);
  const InputFile file = files_.open_file(first_path(call));
  if (image_type(file).empty()) throw UsageError("it is not a raster image");
  return {image_type(file), file};
}

// The same place in the other files of that kind in the folder, and in its neighbours. With the option `globs`, one
// glob for each folder that has any.
Meta Explorer::peers(const Call& call) {
  const SplitPath split = split_path(first_path(call));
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
      const std::size_t own = names.size() - 1;
      names.insert(names.end(), split.inner.begin(), split.inner.end());
      if (call.has("globs")) {
        std::ranges::transform(names, names.begin(), escaped_glob);
        names[own] = '*' + entry.name.substr(stem_of(entry.name).size());
      }
      found.emplace_back(shown(fmt::format("{}", fmt::join(names, "/"))));
      if (call.has("globs")) break;
    }
  }
  return found;
}

}  // namespace datafs::shell
