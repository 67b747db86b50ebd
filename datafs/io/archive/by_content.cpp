#include "datafs/io/archive/by_content.hpp"

#include <algorithm>

#include "datafs/base/default_floats.hpp"
#include "datafs/base/foreign.hpp"
#include "datafs/store/detail/name.hpp"

namespace datafs::detail {
namespace {

class Gatherer {
 public:
  Gatherer(const Format& format, const Import& import) : format_(format), import_(import) {}

  /// Returns false once it has met other data.
  bool gather(const Folder& folder, const Path& below) {
    const std::vector<FolderEntry> entries = folder.list();
    for (const FolderEntry& entry : entries) {
      if (entry.file && format_.belongs_together(entry.name)) files.push_back({below, InputFile(entry.file, import_)});
    }
    if (std::ranges::any_of(entries, is_other_data)) return false;
    return std::ranges::all_of(entries, [&](const FolderEntry& entry) {
      return !entry.folder || entry.name.starts_with('.') || gather(*entry.folder, below / entry.name);
    });
  }

  bool gather(Pinned& dir, const std::string& label, const Path& below) {
    dir.expand(1);
    if (std::ranges::count(dir.children, Kind::value, &Pinned::kind) != 0) return false;
    for (const Pinned& child : dir.children) {
      if (child.kind == Kind::file && format_.belongs_together(child.name))
        files.push_back({below, InputFile(memory_file(label + '/' + child.name, child.elements().bytes()), import_)});
    }
    return std::ranges::all_of(dir.children, [&](Pinned& child) {
      return !child.is_directory() || gather(child, label + '/' + child.name, below / child.name);
    });
  }

  std::vector<FileInFolder> files;

 private:
  static bool is_other_data(const FolderEntry& entry) {
    const Format* format = entry.file && !entry.name.starts_with('.') ? find_format(entry.name) : nullptr;
    return entry.name == sidecar_name || (format != nullptr && format->read && !format->only_by_name);
  }

  const Format& format_;
  const Import& import_;
};

std::optional<Pinned> read_gathered(const std::string& label, const Import& import,
                                    const std::function<bool(Gatherer&)>& gather) {
  for (const Format* format : formats()) {
    if (!format->belongs_together || !format->read_together) continue;
    Gatherer gatherer(*format, import);
    const bool is_all = gather(gatherer);
    if (gatherer.files.empty()) continue;
    if (is_all) {
      const DefaultFloats floats;
      return throwing_only_errors([&] { return format->read_together(gatherer.files); });
    }
    import.warn(fmt::format("{}: it has other data, so files such as {} are left out; a path can name those", label,
                            Path(gatherer.files.front().file.name()).filename()));
  }
  return std::nullopt;
}

}  // namespace

const Format& format_by_content(const File& file) {
  constexpr std::size_t shown = 1024;
  const Bytes start = file.head(shown);
  for (const Format* format : formats()) {
    if (format->read && format->recognises && format->recognises(start.view())) return *format;
  }
  return *find_format(".dat");
}

std::optional<Pinned> read_together(const Folder& folder, const Import& import) {
  return read_gathered(folder.label(), import, [&](Gatherer& gatherer) { return gatherer.gather(folder, {}); });
}

std::optional<Pinned> read_together(Pinned& dir, const std::string& label, const Import& import) {
  return read_gathered(label, import, [&](Gatherer& gatherer) { return gatherer.gather(dir, label, {}); });
}

}  // namespace datafs::detail

namespace datafs {

Pinned read_any(const InputFile& file) {
  const Format* named = find_format(file.name());
  return read_as(named != nullptr && named->read ? *named : detail::format_by_content(*file.file()), file);
}

}  // namespace datafs
