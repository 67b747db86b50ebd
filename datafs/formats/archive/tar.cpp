// A tar archive is read as the folder that it holds.
#include <algorithm>
#include <cstring>

#include "datafs/formats/archive/libarchive.hpp"
#include "datafs/formats/archive/tensorfs.hpp"
#include "datafs/formats/module.hpp"
#include "datafs/formats/parts.hpp"

namespace datafs::detail {
namespace {

Pinned read_tar(const InputFile& file) {
  TarMembers members = DATAFS_MODULE(libarchive).tar_members(file);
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
