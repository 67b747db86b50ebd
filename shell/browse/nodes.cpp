// What the page asks about one node, and its neighbours.
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/catalog/levels.hpp"
#include "datafs/io/fields.hpp"
#include "datafs/io/folder_format.hpp"
#include "shell/browse/explorer.hpp"
#include "shell/browse/operands.hpp"
#include "shell/browse/plain_file.hpp"
#include "shell/terminal.hpp"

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

bool holds_numbers(const Pinned& node) { return node.is_directory() || node.outline().dtype != DType::string; }

// Any other folder may hold a thousand runs.
bool is_within_one_run(const SplitPath& split) {
  std::error_code ignored;
  return !split.is_folder || std::filesystem::exists(split.on_disk / ".datafs.json", ignored);
}

void describe_content(Meta& about, const InputFile& file, std::size_t wanted) {
  constexpr std::size_t most_text = std::size_t{16} << 20;
  about.set("size", file.size());
  if (!image_type(file).empty()) {
    about.set("image", fmt::format("{:x}", std::hash<std::string_view>()(file.bytes())));
    return;
  }
  const FileStart start = start_of_file(file, std::min(wanted, most_text));
  about.set("text", start.text);
  about.set("isText", start.is_text);
  about.set("isCut", start.is_cut);
  about.set("hasMore", start.is_cut && wanted < most_text);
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

void Explorer::describe_node(Meta& about, const Call& call, const std::string& path) {
  version(call);
  const bool is_alone = asked_paths(call) == std::vector{path};
  const SplitPath split = files_.split(path);
  Pinned found = open_to_show(path);
  found.expand(1);
  Meta::List meta;
  for (const auto& [name, value] : found.meta().items()) meta.emplace_back(Meta::List{name, to_json_or_text(value)});
  about.set("meta", std::move(meta));
  about.set("queries", found.meta()["queries"].items());
  if (found.kind == Kind::file) return;
  if (found.is_directory()) {
    const auto is_events = [](const Pinned& child) { return child.name.find("tfevents") != std::string::npos; };
    about.set("runs", is_alone ? find_runs(files_, path).size() : 0);
    about.set("isTable", std::ranges::count(found.children, Kind::value, &Pinned::kind) != 0 ||
                             std::ranges::any_of(found.children, is_events) ||
                             find_folder_format(files_, path) != nullptr);
    about.set("isStat", !subject(call).levels.empty() && std::ranges::any_of(found.children, holds_numbers));
    if (is_within_one_run(split)) about.set("levels", find_levels(files_, path));
  } else {
    about.set("type", to_string(found.outline().dtype));
    about.set("shape", found.outline().shape);
  }
  about.set("forms", forms_of(found));
  about.set("kind", to_string(found.kind));
}

// A file that does not parse is a plain one. With the option `bytes`, any file gives its start.
Meta Explorer::node(const Call& call) {
  constexpr std::size_t enough_to_tell_text = std::size_t{256} << 10;
  const std::string path = first_path(call);
  Meta about = Meta::Object{{"root", shown(root_)},
                            {"kind", "file"},
                            {"meta", Meta::List()},
                            {"queries", Meta::Object()},
                            {"forms", Meta::List()}};
  try {
    describe_node(about, call, path);
  } catch (const Error& error) {
    if (!plain_file_at(files_, path)) throw;
    about.set("problem", abridged(with_flags(error.what())));
  }
  const std::optional<InputFile> file = plain_file_at(files_, path);
  about.set("isFile", file && asked_paths(call) == std::vector{path});
  if (file && (call.has("bytes") || about["kind"] == Meta("file")))
    describe_content(about, *file, call.count("bytes", enough_to_tell_text));
  return about;
}

Explorer::Download Explorer::image(const Call& call) {
  const std::unique_lock lock = begin_question();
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
