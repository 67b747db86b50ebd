#include "datafs/io/zip/ending.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "datafs/base/text.hpp"
#include "datafs/io/zip/zip.hpp"

namespace datafs::detail {
namespace {

constexpr std::uint16_t plain_version = 10, deflate_version = 20, zip64_version = 45, latest_version = 63;
constexpr std::uint16_t made_on_unix = 3 << 8;
constexpr std::uint16_t most_plain_members = 0xFFFF;

class Fields {
 public:
  explicit Fields(std::string_view signature) : bytes(signature) {}

  /// A number that is too large for its field becomes all ones, which sends readers to the zip64 one.
  template <class Field>
  Fields& add(std::uint64_t number) {
    const auto field = static_cast<Field>(std::min<std::uint64_t>(number, std::numeric_limits<Field>::max()));
    bytes.append(reinterpret_cast<const char*>(&field), sizeof field);
    return *this;
  }
  Fields& u16(std::uint64_t number) { return add<std::uint16_t>(number); }
  Fields& u32(std::uint64_t number) { return add<std::uint32_t>(number); }
  Fields& u64(std::uint64_t number) { return add<std::uint64_t>(number); }

  /// What a local header and a central entry share, from the version to the checksum.
  Fields& describe(const ZipEntry& entry, bool is_zip64) {
    constexpr std::uint16_t name_is_utf8 = 1 << 11, deflated = 8;
    constexpr std::uint32_t noon_of_first_day = 0x00216000;  // 1980-01-01 12:00
    const std::uint16_t version = entry.compressed ? deflate_version : plain_version;
    u16(is_zip64 ? zip64_version : version).u16(is_ascii(entry.name) ? 0 : name_is_utf8);
    return u16(entry.compressed ? deflated : 0).u32(noon_of_first_day).u32(entry.crc);
  }

  std::string bytes;
};

// The zip64 field of a central entry; empty if it needs none.
std::string wide_numbers(const ZipEntry& entry) {
  Fields numbers("");
  for (const std::uint64_t number : {entry.size, entry.packed_size, entry.header_offset}) {
    if (number >= zip64_from) numbers.u64(number);
  }
  return numbers.bytes.empty() ? "" : as_extra_field(zip64_field, numbers.bytes);
}

// Without the file-type bits, fuse-zip refuses a member.
std::string central_entry(const ZipEntry& entry, std::uint16_t made_by) {
  const std::string extra = wide_numbers(entry);
  Fields fields("PK\1\2");
  fields.u16(made_on_unix | made_by).describe(entry, !extra.empty()).u32(entry.packed_size).u32(entry.size);
  fields.u16(entry.name.size()).u16(extra.size()).u16(0).u16(0).u16(0).u32(std::uint64_t{S_IFREG | 0644} << 16);
  return fields.u32(entry.header_offset).bytes.append(entry.name).append(extra);
}

// `zip64_made_by` is given if they are to begin with those of zip64.
std::string end_records(std::uint64_t count, std::uint64_t size, std::uint64_t offset,
                        std::optional<std::uint16_t> zip64_made_by, std::string_view comment) {
  constexpr std::uint64_t rest_of_zip64_record = 44;
  std::string records;
  if (zip64_made_by) {
    Fields record("PK\6\6");
    record.u64(rest_of_zip64_record).u16(*zip64_made_by).u16(zip64_version).u32(0).u32(0);
    records += record.u64(count).u64(count).u64(size).u64(offset).bytes;
    records += Fields("PK\6\7").u32(0).u64(offset + size).u32(1).bytes;
  }
  records += Fields("PK\5\6").u16(0).u16(0).u16(count).u16(count).u32(size).u32(offset).u16(comment.size()).bytes;
  return records.append(comment);
}

ZipEntry entry_of_text(const TextMember& member) {
  const std::size_t size = member.text.size();
  return {member.name, size, size, member.offset, crc32_of(member.text)};
}

}  // namespace

std::string as_extra_field(std::uint16_t id, std::string_view data) {
  return Fields("").u16(id).u16(data.size()).bytes.append(data);
}

// Deflating can make a member a little longer.
std::string local_header(const ZipEntry& entry, std::string_view fields) {
  constexpr std::uint64_t deflated_zip64_from = 4293656964;
  const bool is_zip64 = entry.size >= (entry.compressed ? deflated_zip64_from : zip64_from);
  if (!is_zip64 && entry.packed_size >= zip64_from) fail(Errc::too_large, "'{}' grows when it is deflated", entry.name);
  const std::string wide =
      is_zip64 ? as_extra_field(zip64_field, Fields("").u64(entry.size).u64(entry.packed_size).bytes) : "";
  Fields header(local_signature);
  header.describe(entry, is_zip64);
  for (const std::uint64_t size : {entry.packed_size, entry.size}) header.u32(is_zip64 ? zip64_from : size);
  header.u16(entry.name.size()).u16(wide.size() + fields.size());
  return header.bytes.append(entry.name).append(wide).append(fields);
}

void CentralDirectory::add(const ZipEntry& entry) {
  entries_ += central_entry(entry, latest_version);
  ++count_;
  has_wide_entry_ = has_wide_entry_ || !wide_numbers(entry).empty();
}

std::string CentralDirectory::bytes(std::uint64_t offset) && {
  std::optional<std::uint16_t> zip64_made_by;
  if (has_wide_entry_ || offset >= zip64_from || count_ > most_plain_members) zip64_made_by = zip64_version;
  entries_ += end_records(count_, entries_.size(), offset, zip64_made_by, {});
  return std::move(entries_);
}

std::string local_record(const TextMember& member) { return local_header(entry_of_text(member)).append(member.text); }

std::string zip_ending(const ZipListing& listing, const TextMember& member, std::string_view comment,
                       std::uint64_t file_size) {
  const std::string entries = std::string(listing.entries.view()) + central_entry(entry_of_text(member), zip64_version);
  const std::uint64_t count = listing.count + 1;
  std::optional<std::uint16_t> zip64_made_by;
  if (file_size >= zip64_from || count >= most_plain_members) zip64_made_by = made_on_unix | zip64_version;
  const std::uint64_t size = entries.size() + end_records(0, 0, 0, zip64_made_by, comment).size();
  return entries + end_records(count, entries.size(), file_size - size, zip64_made_by, comment);
}

void append_comment(Sink& sink, std::string_view comment) {
  if (comment.empty()) return;
  sink.position -= sizeof(std::uint16_t);
  sink.write(Fields("").u16(comment.size()).bytes.append(comment));
}

}  // namespace datafs::detail
