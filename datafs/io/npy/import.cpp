// Folders, on disk or in an archive, as lazy directories.
#include <algorithm>
#include <atomic>
#include <unordered_map>

#include "datafs/base/default_floats.hpp"
#include "datafs/base/foreign.hpp"
#include "datafs/base/text.hpp"
#include "datafs/io/format.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/npy/npy.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/detail/searching.hpp"
#include "datafs/table/detail/names.hpp"

namespace datafs::detail {
namespace {

class LazyDirectory : public OpenableSource {
 public:
  Pinned listing() const override {
    return reading([&] {
      Pinned dir = read(false);
      dir.expand(1);
      return dir;
    });
  }
  Pinned opened() const override {
    return reading([&] {
      Pinned dir = read(true);
      open_directory(dir);
      return dir;
    });
  }
  virtual std::string label() const = 0;

 private:
  virtual Pinned read(bool may_be_searched) const = 0;
  template <class Read>
  Pinned reading(Read work) const {
    return doing(
        "read", [&] { return label(); }, work);
  }
};

class PlainFile final : public Source {
 public:
  explicit PlainFile(FilePtr file) : file_(std::move(file)) {}
  Outline outline() const override { return {DType::uint8, {file_->size()}}; }
  Array elements() const override {
    const Bytes bytes = doing(
        "read", [&] { return file_->label(); }, [&] { return file_->open().all(); });
    return Array::from_bytes(DType::uint8, {bytes.size()}, bytes);
  }

 private:
  FilePtr file_;
};

// What a sidecar lists and the folder lacks. It keeps its place, so that using it is an error and not a silent gap.
class Absent final : public Source {
 public:
  explicit Absent(const std::string& label)
      : error_(Errc::damaged, "read", label, fmt::format("{} lists it, but it is not there", sidecar_name)) {}
  Pinned listing() const override { throw error_; }
  Outline outline() const override { throw error_; }
  Array elements() const override { throw error_; }

 private:
  Error error_;
};

bool is_sidecar(const FolderEntry& entry) { return entry.file && entry.name == sidecar_name; }

// The node that a sidecar lists, which takes its file or folder out of `entry`.
std::optional<Pinned> take_listed(SidecarEntry& listed, FolderEntry& entry, const File& sidecar, const Folder& folder,
                                  const Import& import) {
  Pinned child;
  std::string name = listed.name;
  if (listed.kind == Kind::directory && entry.folder) {
    child = import_folder(std::exchange(entry.folder, nullptr), import,
                          sidecar.disk_path() == nullptr && !import.salvaging);
  } else if (listed.kind == Kind::file && entry.file) {
    child = import_plain_file(std::exchange(entry.file, nullptr));
    child.shared_meta = listed.meta;
  } else if (listed.kind == Kind::value && entry.file) {
    child = import_listed_npy(entry.file, std::move(listed), entry.file->written_with(sidecar));
    entry.file = nullptr;
  } else if (sidecar.disk_path() != nullptr) {
    return std::nullopt;  // people delete files from folders on purpose
  } else {
    const std::string label = folder.label() + '/' + layout_name(name, listed.kind);
    child = {.kind = listed.kind, .source = std::make_shared<Absent>(label)};
  }
  child.name = std::move(name);
  return child;
}

class FolderReader {
 public:
  FolderReader(const Folder& folder, const Import& import)
      : folder_(folder), import_(import), entries_(folder.list()) {}

  Pinned read(bool needs_sidecar) && {
    if (auto job = needs_sidecar ? std::nullopt : open_if_job(folder_, entries_, import_)) return std::move(*job);
    dir_.children.reserve(entries_.size());
    const auto sidecar = std::ranges::find_if(entries_, is_sidecar);
    if (sidecar != entries_.end()) add_listed(std::exchange(sidecar->file, nullptr));
    if (sidecar == entries_.end() && needs_sidecar) fail(Errc::damaged, "it has lost its {}", sidecar_name);
    add_others();
    return std::move(dir_);
  }

 private:
  void add_listed(const FilePtr& file) {
    Sidecar sidecar = doing(
        "read", [&] { return file->label(); },
        [&] { return parse_sidecar(file->open().all().view(), import_.metas.get()); });
    dir_.shared_meta = sidecar.meta;
    names_.reserve(sidecar.entries.size());
    for (SidecarEntry& listed : sidecar.entries) {
      FolderEntry none;
      FolderEntry* found = find(layout_name(listed.name, listed.kind));
      if (auto child = take_listed(listed, found != nullptr ? *found : none, *file, folder_, import_))
        names_.add(dir_, std::move(*child));
    }
  }

  // A snapshot's members are in the order of its sidecar, so the next one is tried first.
  FolderEntry* find(std::string_view name) {
    if (next_ < entries_.size() && entries_[next_].name == sidecar_name) ++next_;
    if (by_name_.empty() && next_ < entries_.size() && entries_[next_].name == name) return &entries_[next_++];
    if (by_name_.empty()) {
      for (FolderEntry& entry : entries_) by_name_.emplace(entry.name, &entry);
    }
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? found->second : nullptr;
  }

  void add_others() {
    std::erase_if(entries_, [](const FolderEntry& entry) { return !entry.file && !entry.folder; });
    std::unordered_map<std::string_view, std::size_t> uses;
    for (const FolderEntry& entry : entries_) {
      ++uses[entry.name];
      if (format_of(entry) != nullptr) ++uses[stem_of(entry.name)];
    }
    for (const FolderEntry& entry : entries_) {
      const Format* format = format_of(entry);
      Pinned child = entry.folder        ? import_folder(entry.folder, import_)
                     : format != nullptr ? read_as(*format, {entry.file, import_of(*entry.file)})
                                         : import_plain_file(entry.file);
      const std::string stem(stem_of(entry.name));
      child.name = format != nullptr && uses[stem] == 1 && names_.is_free(stem, child.kind) ? stem : entry.name;
      names_.add(dir_, std::move(child));
    }
  }

  Import import_of(const File& file) const {
    Import import = import_;
    if (file.disk_path() != nullptr) import.following = is_recent(file.modified(), import.patience);
    return import;
  }

  static const Format* format_of(const FolderEntry& entry) {
    // Hidden files, such as the `._x.csv` that macOS leaves, are not data.
    const Format* format = entry.file && !entry.name.starts_with('.') ? find_format(entry.name) : nullptr;
    if (format != nullptr && (format->extension == ".zip" || format->extension == ".npz")) return &packed_run_format();
    return format != nullptr && format->read != nullptr && !format->only_by_name ? format : nullptr;
  }

  const Folder& folder_;
  const Import& import_;
  std::vector<FolderEntry> entries_;
  std::size_t next_ = 0;
  std::unordered_map<std::string_view, FolderEntry*> by_name_;
  Pinned dir_;
  NameSet names_;
};

class SearchedFolder final : public SearchableSource {
 public:
  SearchedFolder(FolderPtr folder, Import import, FilePtr sidecar, SidecarIndex index)
      : folder_(std::move(folder)),
        import_(std::move(import)),
        sidecar_(std::move(sidecar)),
        index_(std::move(index)) {}

  Pinned listing() const override { return import_folder(folder_, import_, true).source->listing(); }

  // A name with a `~` may be one that the listing gives to a child whose own is taken.
  std::optional<Pinned> child(std::string_view name) const override {
    constexpr std::size_t searches_worth_a_listing = 32;
    if (++searches_ > searches_worth_a_listing || name.find('~') != std::string_view::npos) return std::nullopt;
    std::optional<SidecarEntry> listed = index_.find(name);
    if (!listed) return std::nullopt;
    const std::string file = layout_name(name, listed->kind);
    std::vector<FolderEntry> found = folder_->search([&](std::string_view other) { return other == file; });
    return found.size() == 1 ? take_listed(*listed, found.front(), *sidecar_, *folder_, import_) : std::nullopt;
  }

 private:
  FolderPtr folder_;
  Import import_;
  FilePtr sidecar_;
  SidecarIndex index_;
  mutable std::atomic<std::size_t> searches_ = 0;
};

class LazyFolder final : public LazyDirectory {
 public:
  LazyFolder(FolderPtr folder, Import import, bool needs_sidecar)
      : folder_(std::move(folder)), import_(std::move(import)), needs_sidecar_(needs_sidecar) {}
  std::string label() const override { return folder_->label(); }

 private:
  Pinned read(bool may_be_searched) const override {
    std::optional<Pinned> large = may_be_searched ? searched() : std::nullopt;
    return large ? std::move(*large) : FolderReader(*folder_, import_).read(needs_sidecar_);
  }

  // Any other JSON file may be the manifest of a job.
  std::optional<Pinned> searched() const {
    constexpr std::uint64_t least_size = 64 << 10;
    const std::vector<FolderEntry> found =
        folder_->search([](std::string_view name) { return name.ends_with(".json"); });
    const auto sidecar = std::ranges::find_if(found, is_sidecar);
    if (sidecar == found.end() || sidecar->file->size() < least_size) return std::nullopt;
    if (auto job = needs_sidecar_ ? std::nullopt : open_if_job(*folder_, found, import_)) return job;
    const File& file = *sidecar->file;
    std::optional<SidecarIndex> index =
        doing("read", file.label(), [&] { return SidecarIndex::of(file.open().all(), import_.metas.get()); });
    if (!index) return std::nullopt;
    Pinned dir{.shared_meta = index->meta};
    dir.source = std::make_shared<SearchedFolder>(folder_, import_, sidecar->file, std::move(*index));
    return dir;
  }

  FolderPtr folder_;
  Import import_;
  bool needs_sidecar_;
};

Pinned read_checked(const Format& format, const InputFile& file) {
  const DefaultFloats floats;
  Pinned node = throwing_only_errors([&] { return format.read(file); });
  if (format.gives == Kind::directory && !node.is_directory())
    fail(Errc::wrong_type, "the reader of {} made a {}; set Format::gives", format.extension, to_string(node.kind));
  return node;
}

// Each listing opens the file anew, so that the node holds none of its bytes.
class LazyFile final : public LazyDirectory {
 public:
  LazyFile(Format format, const InputFile& file)
      : format_(std::move(format)), file_(file.file()), import_(file.import()) {}
  std::string label() const override { return file_->label(); }

 private:
  Pinned read(bool /*may_be_searched*/) const override { return read_checked(format_, {file_, import_}); }

  Format format_;
  FilePtr file_;
  Import import_;
};

}  // namespace

std::string file_name_of(const Pinned& node) {
  const auto* lazy = dynamic_cast<const LazyDirectory*>(without_checks(node.source.get()));
  const std::string file = lazy != nullptr ? Path(lazy->label()).filename() : layout_name(node.name, node.kind);
  return legal_name(stem_of(file)) == node.name ? node.name + file.substr(stem_of(file).size()) : node.name;
}

Pinned import_folder(const FolderPtr& folder, const Import& import, bool needs_sidecar) {
  return {.modified = folder->modified(), .source = std::make_shared<LazyFolder>(folder, import, needs_sidecar)};
}

Pinned import_plain_file(const FilePtr& file) {
  return {.kind = Kind::file, .modified = file->modified(), .source = std::make_shared<PlainFile>(file)};
}

}  // namespace datafs::detail

namespace datafs {

using namespace detail;

Pinned read_as(const Format& format, const InputFile& file) {
  return doing(
      "read", [&] { return file.name(); },
      [&] {
        if (!format.read) fail(Errc::unsupported, "datafs writes {} files, but does not read them", format.extension);
        if (format.gives != Kind::directory) return read_checked(format, file);
        return Pinned{.modified = file.file()->modified(), .source = std::make_shared<LazyFile>(format, file)};
      });
}

}  // namespace datafs
