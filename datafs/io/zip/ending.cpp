#include "datafs/io/zip/ending.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "datafs/io/zip/zip.hpp"

namespace datafs::detail {
namespace {

constexpr std::uint16_t plain_version = 10, zip64_version = 45, made_on_unix = 3 << 8;
constexpr std::uint32_t noon_of_first_day = 0x00216000;  // 1980-01-01 12:00, as in every snapshot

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

  /// What a local header and a central entry share, from the flags to the size of the name.
  Fields& describe(const TextMember& member) {
    u16(0).u16(0).u32(noon_of_first_day).u32(crc32_of(member.text));
    return u32(member.text.size()).u32(member.text.size()).u16(member.name.size());
  }

  std::string bytes;
};

bool is_wide(std::uint64_t number) { return number >= std::numeric_limits<std::uint32_t>::max(); }

std::string central_entry(const TextMember& member) {
  const std::string extra =
      is_wide(member.offset) ? Fields("").u16(zip64_field).u16(sizeof member.offset).u64(member.offset).bytes : "";
  Fields entry("PK\1\2");
  entry.u16(made_on_unix | zip64_version).u16(extra.empty() ? plain_version : zip64_version).describe(member);
  entry.u16(extra.size()).u16(0).u16(0).u16(0).u32(std::uint64_t{S_IFREG | 0644} << 16).u32(member.offset);
  return entry.bytes.append(member.name).append(extra);
}

std::string end_records(std::uint64_t count, std::uint64_t size, std::uint64_t offset, bool is_zip64) {
  constexpr std::uint64_t rest_of_zip64_record = 44;
  std::string records;
  if (is_zip64) {
    Fields record("PK\6\6");
    record.u64(rest_of_zip64_record).u16(made_on_unix | zip64_version).u16(zip64_version).u32(0).u32(0);
    records += record.u64(count).u64(count).u64(size).u64(offset).bytes;
    records += Fields("PK\6\7").u32(0).u64(offset + size).u32(1).bytes;
  }
  return records + Fields("PK\5\6").u16(0).u16(0).u16(count).u16(count).u32(size).u32(offset).bytes;
}

}  // namespace

std::string local_record(const TextMember& member) {
  return Fields(local_signature)
      .u16(plain_version)
      .describe(member)
      .u16(0)
      .bytes.append(member.name)
      .append(member.text);
}

std::string zip_ending(const ZipListing& listing, const TextMember& member, std::string_view comment,
                       std::uint64_t file_size) {
  const std::string entries = std::string(listing.entries.view()) + central_entry(member);
  const std::string last = Fields("").u16(comment.size()).bytes.append(comment);
  const std::uint64_t count = listing.count + 1;
  const bool is_zip64 = is_wide(file_size) || count >= std::numeric_limits<std::uint16_t>::max();
  const std::uint64_t size = entries.size() + end_records(0, 0, 0, is_zip64).size() + last.size();
  return entries + end_records(count, entries.size(), file_size - size, is_zip64) + last;
}

void append_comment(Sink& sink, std::string_view comment) {
  if (comment.empty()) return;
  sink.position -= sizeof(std::uint16_t);
  sink.write(Fields("").u16(comment.size()).bytes.append(comment));
}

}  // namespace datafs::detail
