// Members as a tree of folders.
#include <isa-l/crc64.h>
#include <tsl/robin_map.h>

#include <algorithm>

#include "datafs/base/detail/vector_state.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

struct Shared {
  std::vector<ZipMember> members;
  Time modified;
  Import import;
};

class ZipFolder final : public Folder {
 public:
  struct Item {
    std::string_view rest;  // of the member's name, below this folder
    const ZipMember* member;
  };

  ZipFolder(std::shared_ptr<const Shared> archive, std::string label)
      : archive_(std::move(archive)), label_(std::move(label)) {}
  std::string label() const override { return label_; }
  Time modified() const override { return archive_->modified; }

  std::vector<FolderEntry> list() const override { return entries_named({}); }
  std::vector<FolderEntry> search(const std::function<bool(std::string_view)>& wanted) const override {
    constexpr std::size_t least_items = 1000;
    return items.size() >= least_items ? entries_named(wanted) : std::vector<FolderEntry>();
  }

  std::vector<Item> items;

 private:
  std::vector<FolderEntry> entries_named(const std::function<bool(std::string_view)>& wanted) const {
    std::vector<FolderEntry> entries;
    if (!wanted) entries.reserve(items.size());
    tsl::robin_map<std::string_view, std::size_t> files(2 * usual_items);
    tsl::robin_map<std::string_view, ZipFolder*> folders;
    for (const Item& item : items) {
      std::string_view rest = item.rest;
      std::string_view name = take_name(rest);
      while (name == "." && !rest.empty()) name = take_name(rest);
      if (name.empty() || (wanted && !wanted(name))) continue;
      if (!rest.empty()) {
        ZipFolder*& folder = folders[name];
        if (folder == nullptr) {
          auto added = std::make_shared<ZipFolder>(archive_, (label_ + '/').append(name));
          added->items.reserve(usual_items);
          folder = added.get();
          entries.push_back({std::string(name), nullptr, std::move(added)});
        }
        folder->items.push_back({rest, item.member});
        continue;
      }
      const auto [known, added] = files.try_emplace(name, entries.size());
      if (added) {
        entries.push_back({std::string(name), nullptr, nullptr});
      } else {
        archive_->import.warn(
            fmt::format("'{}' occurs twice; as in numpy, the last one counts", item.member->file->label()));
      }
      entries[known->second].file = item.member->file;
    }
    return entries;
  }

  static constexpr std::size_t usual_items = 16;
  std::shared_ptr<const Shared> archive_;
  std::string label_;
};

}  // namespace

std::uint64_t add_to_digest(std::uint64_t digest, std::string_view name, std::uint64_t size, std::uint32_t crc) {
  std::string summary(name);
  summary.push_back('\0');
  summary.append(reinterpret_cast<const char*>(&size), sizeof size)
      .append(reinterpret_cast<const char*>(&crc), sizeof crc);
  return crc64_of(summary, digest);
}

std::uint64_t crc64_of(std::string_view bytes, std::uint64_t before) {
  const ClearVectorsAfter clear;
  return crc64_ecma_refl(before, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

bool is_zip_name(std::string_view name) { return has_extension(name, ".zip") || has_extension(name, ".npz"); }

Import inside(const File& archive, const Import& import) {
  Import inner = import;
  if (++inner.nesting > limits::archive_nesting)
    fail(Errc::too_large, "archives nest more than {} deep", limits::archive_nesting);
  if (import.nesting == 0) inner.outermost_size = archive.size();
  return inner;
}

ZipArchive archive_of(std::vector<ZipMember> members, const File& file, const Import& import) {
  const auto shared = std::make_shared<const Shared>(Shared{std::move(members), file.modified(), import});
  const auto root = std::make_shared<ZipFolder>(shared, file.label());
  root->items.reserve(shared->members.size());
  for (const ZipMember& member : shared->members) root->items.push_back({member.name, &member});
  return {root, shared->members};
}

std::uint64_t ZipArchive::digest() const {
  std::uint64_t digest = 0;
  for (const ZipMember& member : members) digest = add_to_digest(digest, member.name, member.file->size(), member.crc);
  return digest;
}

}  // namespace datafs::detail
