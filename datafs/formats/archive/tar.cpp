// A tar archive is read as the folder that it holds.
#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "datafs/formats/archive/libarchive.hpp"
#include "datafs/formats/archive/tensorfs.hpp"
#include "datafs/formats/parts.hpp"

namespace datafs::detail {
namespace {

TarMembers tar_members(const InputFile& file) {
  ArchiveReader reader(file, {archive_read_support_format_tar, archive_read_support_format_empty});
  TarMembers members;
  std::unordered_map<std::string, std::size_t> places;
  while (archive_entry* entry = reader.next()) {
    const char* path = archive_entry_pathname(entry);
    if (path == nullptr || archive_entry_filetype(entry) == AE_IFDIR) continue;
    const std::string name = path;
    const std::string label =
        (Path(file.name()) / name.substr(std::min(name.find_first_not_of('/'), name.size()))).string();
    const char* link = archive_entry_hardlink(entry);
    if (link != nullptr && places.contains(link)) {
      const InputFile target = members[places[link]].second;
      members.emplace_back(name, target.part(label, 0, target.size()));
    } else if (link == nullptr && archive_entry_filetype(entry) == AE_IFREG && archive_entry_sparse_count(entry) == 0) {
      members.emplace_back(name,
                           file.part(label, reader.position(), static_cast<std::uint64_t>(archive_entry_size(entry))));
    } else {
      file.warn(fmt::format("'{}' is left out: it is a symbolic link, or a sparse or special file", label));
      continue;
    }
    places[name] = members.size() - 1;
  }
  return members;
}

Pinned read_tar(const InputFile& file) {
  TarMembers members = tar_members(file);
  if (std::optional<Pinned> tensors = read_tensorfs(members)) return std::move(*tensors);
  // As a folder is listed, since tar takes files in no order.
  std::ranges::stable_sort(
      members, [](const auto& a, const auto& b) { return strverscmp(a.first.c_str(), b.first.c_str()) < 0; });
  return read_archive(file, members);
}

bool starts_as_tar(std::string_view start) {
  using namespace std::string_view_literals;
  constexpr std::size_t mark_offset = 257;
  const std::string_view mark = start.substr(std::min(mark_offset, start.size()));
  return mark.starts_with("ustar\0"sv) || mark.starts_with("ustar  \0"sv);
}

}  // namespace

std::vector<Format> tar_formats() { return {{.extension = ".tar", .read = read_tar, .recognises = starts_as_tar}}; }

}  // namespace datafs::detail
