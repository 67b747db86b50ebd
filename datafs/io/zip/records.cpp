#include "datafs/io/zip/records.hpp"

#include <algorithm>
#include <array>

#include "datafs/base/text.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t end_size = 22;
constexpr std::size_t locator_size = 20;
constexpr std::size_t zip64_end_size = 56;
constexpr std::size_t entry_size = 46;
constexpr std::uint16_t unicode_name_field = 0x7075;

struct Directory {
  std::uint64_t count;
  std::uint64_t size;
  std::uint64_t offset;
  std::uint64_t end;  // where the record that says so lies
};

[[noreturn]] void damaged() { fail(Errc::damaged, "its list of members is damaged"); }

bool has_signature(const Reader& zip, std::uint64_t at, std::string_view signature) {
  return zip.size() - at >= signature.size() && zip.read(at, signature.size()).view() == signature;
}

// Zip separates names by `/`, but some of Windows's own tools write `\`.
bool is_from_windows(std::uint8_t system) {
  constexpr std::array<std::uint8_t, 4> fat_ntfs_vfat = {0, 10, 11, 14};
  return std::ranges::count(fat_ntfs_vfat, system) != 0;
}

// What the end record at `at` in `tail` says, or the zip64 record that stands in for it.
Directory directory_at(const Reader& zip, std::string_view tail, std::size_t at) {
  const std::uint64_t end = zip.size() - tail.size() + at;
  if (at >= locator_size && tail.substr(at - locator_size).starts_with("PK\6\7")) {
    // Its usual place comes first, since bytes before the archive put the locator's offset wrong.
    std::uint64_t place = end - std::min(end, locator_size + zip64_end_size);
    if (!has_signature(zip, place, "PK\6\6")) place = number_at<std::uint64_t>(tail, at - locator_size + 8);
    const Bytes bytes = zip.read(place, zip64_end_size);
    const std::string_view record = bytes.view();
    if (!record.starts_with("PK\6\6")) damaged();
    return {number_at<std::uint64_t>(record, 32), number_at<std::uint64_t>(record, 40),
            number_at<std::uint64_t>(record, 48), place};
  }
  if (number_at<std::uint32_t>(tail, at + 4) != 0) fail(Errc::unsupported, "it is one part of a split archive");
  return {number_at<std::uint16_t>(tail, at + 10), number_at<std::uint32_t>(tail, at + 12),
          number_at<std::uint32_t>(tail, at + 16), end};
}

struct EndRecord {
  Bytes tail;  // of the file
  std::size_t at;
};

// Only the last end record counts: one before it may be that of a zip that is stored in this one.
std::optional<EndRecord> find_end(const Reader& zip) {
  constexpr std::uint64_t usual_comment = 0xFF, longest_comment = 0xFFFF;
  for (const std::uint64_t comment : {usual_comment, longest_comment}) {
    const std::uint64_t length = std::min(zip.size(), locator_size + end_size + comment);
    if (length < end_size) break;
    const Bytes tail = Bytes::copy(zip.read(zip.size() - length, length).view());
    const std::size_t at = tail.view().rfind("PK\5\6", length - end_size);
    if (at != std::string_view::npos && (at >= locator_size || comment == longest_comment)) return EndRecord{tail, at};
  }
  return std::nullopt;
}

Directory find_directory(const Reader& zip) {
  const std::optional<EndRecord> record = find_end(zip);
  if (!record) fail(Errc::damaged, "it is not a zip archive, or has lost its end");
  const Directory directory = directory_at(zip, record->tail.view(), record->at);
  const std::uint64_t end = directory.end;
  if (directory.offset > end || directory.size > end - directory.offset ||
      (directory.size == 0 && end != 0 && directory.offset == 0))
    damaged();
  return directory;
}

ZipEntry take_entry(std::string_view& rest) {
  if (rest.size() < entry_size || !rest.starts_with("PK\1\2")) damaged();
  const std::size_t name_size = number_at<std::uint16_t>(rest, 28);
  const std::size_t fields_size = number_at<std::uint16_t>(rest, 30);
  const std::size_t whole = entry_size + name_size + fields_size + number_at<std::uint16_t>(rest, 32);
  if (rest.size() < whole) damaged();
  ZipEntry entry{.name = rest.substr(entry_size, name_size),
                 .size = number_at<std::uint32_t>(rest, 24),
                 .packed_size = number_at<std::uint32_t>(rest, 20),
                 .header_offset = number_at<std::uint32_t>(rest, 42),
                 .crc = number_at<std::uint32_t>(rest, 16),
                 .time = number_at<std::uint32_t>(rest, 12),
                 .compressed = number_at<std::uint16_t>(rest, 10) != 0,
                 .encrypted = (number_at<std::uint16_t>(rest, 8) & 1) != 0};
  const std::string_view fields = rest.substr(entry_size + name_size, fields_size);
  std::string_view wide = extra_field(fields, zip64_field);
  for (std::uint64_t* number : {&entry.size, &entry.packed_size, &entry.header_offset}) {
    if (*number != 0xFFFFFFFF || wide.size() < sizeof *number) continue;
    *number = number_at<std::uint64_t>(wide, 0);
    wide.remove_prefix(sizeof *number);
  }
  entry.name_is_encoded = !is_utf8(entry.name) || !extra_field(fields, unicode_name_field).empty();
  entry.from_windows = is_from_windows(number_at<std::uint8_t>(rest, 5));
  rest.remove_prefix(whole);
  return entry;
}

}  // namespace

std::string_view extra_field(std::string_view fields, std::uint16_t id) {
  while (fields.size() >= 4) {
    const std::string_view data = fields.substr(4, number_at<std::uint16_t>(fields, 2));
    if (number_at<std::uint16_t>(fields, 0) == id) return data;
    fields.remove_prefix(4 + data.size());
  }
  return {};
}

std::uint64_t bytes_before_archive(const Reader& file) {
  // A zip that has lost its end may end in one that is stored in it, which must not pass for the whole.
  if (has_signature(file, 0, local_signature)) return 0;
  const Directory directory = find_directory(file);
  return has_signature(file, directory.offset, "PK\1\2") ? 0 : directory.end - directory.size - directory.offset;
}

std::optional<ZipComment> read_comment(const Reader& file) {
  const std::optional<EndRecord> record = find_end(file);
  if (!record) return std::nullopt;
  const std::string_view rest = record->tail.view().substr(record->at + end_size);
  const std::size_t size = number_at<std::uint16_t>(record->tail.view(), record->at + end_size - 2);
  return ZipComment{std::string(rest.substr(0, size)), rest.size() == size, rest.size() < size};
}

ZipListing read_listing(const Reader& zip) {
  const Directory directory = find_directory(zip);
  // A copy, since the names must not change even if the file does.
  Buffer entries(directory.size);
  zip.read(directory.offset, {entries.edit(), entries.size()});
  return {entries.bytes(), directory.count};
}

Bytes read_entries(const Reader& zip, const std::function<void(const ZipEntry&)>& each) {
  ZipListing listing = read_listing(zip);
  std::uint64_t count = 0;
  for (std::string_view rest = listing.entries.view(); !rest.empty(); ++count) each(take_entry(rest));
  // Writers without zip64 let the count wrap.
  if (count != listing.count && count % 0x10000 != listing.count) damaged();
  return std::move(listing.entries);
}

std::uint64_t data_offset(std::string_view local_header, const ZipEntry& entry) {
  return entry.header_offset + local_header_size + number_at<std::uint16_t>(local_header, 26) +
         number_at<std::uint16_t>(local_header, 28);
}

Bytes local_fields(const Reader& zip, const ZipEntry& entry) {
  const Bytes header = zip.read(entry.header_offset, local_header_size);
  const std::size_t size = number_at<std::uint16_t>(header.view(), 28);
  return zip.read(data_offset(header.view(), entry) - size, size);
}

}  // namespace datafs::detail
