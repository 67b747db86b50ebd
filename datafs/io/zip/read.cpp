#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <deque>

#include "datafs/base/fork.hpp"
#include "datafs/base/resources.hpp"
#include "datafs/base/text.hpp"
#include "datafs/io/zip/block_checksums.hpp"
#include "datafs/io/zip/libzip.hpp"
#include "datafs/io/zip/records.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/store/detail/name.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

class Archive;

class Member final : public File {
 public:
  Member(Archive& archive, const ZipEntry& entry, std::size_t index) : archive(&archive), entry(entry), index(index) {}
  std::string label() const override;
  std::uint64_t size() const override { return entry.size; }
  Time modified() const override;
  Reader open() const override;
  Bytes head(std::size_t size) const override;
  void read_part(std::uint64_t offset, std::span<char> out) const override;
  bool reads_in_part() const override;
  void verify() const override;
  std::optional<std::uint64_t> place() const override;
  // Datafs gives all members one time; a member that another tool has put in since has another.
  bool written_with(const File& other) const override {
    const auto* member = dynamic_cast<const Member*>(&other);
    return member != nullptr && member->archive == archive && member->entry.time == entry.time;
  }

  bool is_stored() const { return !entry.compressed && !entry.encrypted && entry.size == entry.packed_size; }

  Archive* archive;
  ZipEntry entry;
  std::size_t index;
  mutable std::atomic<bool> verified = false;
  mutable std::atomic<std::uint64_t> position = 0;  // of its bytes, once its local header has been read
  MemberParts parts;
};

class Archive final : public ZipCallbacks {
 public:
  Archive(const File& file, Import import)
      : ZipCallbacks(failure_),
        label(file.label()),
        modified(file.modified()),
        import(std::move(import)),
        reader_(file.open()) {
    if (reader_.size() == 0) fail(Errc::damaged, "it is empty");
    has_prefix = !reader_.read(0, std::min<std::uint64_t>(2, reader_.size())).view().starts_with("PK");
    reader_ = reader_.from(bytes_before_archive(reader_));
    std::uint64_t stored = 0;
    names_ = read_entries(reader_, [&](const ZipEntry& entry) {
      Member& member = members.emplace_back(*this, entry, members.size());
      if (entry.name_is_encoded) member.entry.name = decoded_name(member);
      stored += std::min(entry.packed_size, reader_.size() + 1);
      if (stored > reader_.size()) fail(Errc::damaged, "its members claim more bytes than it has");
    });
    // No checksum covers the names. Without its first member a snapshot would pass for another program's archive.
    const Bytes start = reader_.read(0, std::min<std::uint64_t>(30 + sidecar_name.size(), reader_.size()));
    const bool was_snapshot = start.view().ends_with(sidecar_name) && start.view()[26] == sidecar_name.size();
    if (was_snapshot &&
        std::ranges::none_of(members, [](const Member& member) { return member.entry.name == sidecar_name; }))
      fail(Errc::damaged, "its list of members is damaged");
  }

  /// The first `size` bytes of a member; all of them are verified.
  Bytes read(const Member& member, std::uint64_t size) {
    const ZipEntry& entry = member.entry;
    const bool stored = !entry.compressed && !entry.encrypted;
    if (stored && entry.size != entry.packed_size) fail(Errc::damaged, "it is stored, but has two sizes");
    Bytes bytes = size == 0 ? Bytes() : stored ? stored_start(member, size) : expand(member, size);
    if (size == entry.size && !(member.verified && stored && reader_.is_stable())) {
      if (crc32_of(bytes.view()) != entry.crc) fail(Errc::damaged, "its checksum is wrong");
      member.verified = true;
    }
    return bytes;
  }

  /// Short members lie in bytes that were read together. Whoever keeps one must not keep all of those in memory.
  Bytes detached(Bytes member) const {
    constexpr std::size_t within_ends = 8 << 10, within_small_file = 64 << 10;
    const bool is_shared = member.size() <= (reader_.is_stable() ? within_small_file : within_ends);
    return is_shared && !reader_.is_mapped() ? Bytes::copy(member.view()) : std::move(member);
  }

  std::uint64_t position_of(const Member& member) const {
    if (member.position == 0)
      member.position = data_offset(reader_.read(member.entry.header_offset, local_header_size).view(), member.entry);
    return member.position;
  }

  bool reads_in_part(const Member& member) const {
    const ZipEntry& entry = member.entry;
    if (member.is_stored()) return true;
    return entry.compressed && !entry.encrypted && !expands_too_far(entry) &&
           member.parts.has_checksums(reader_, entry);
  }

  void read_part(const Member& member, std::uint64_t offset, std::span<char> out) const {
    if (!reads_in_part(member) || !member.parts.read(reader_, member.entry, position_of(member), offset, out))
      member.open().read(offset, out);
  }

  void verify(const Member& member) const {
    if (member.is_stored()) {
      member.parts.measured(reader_.part(position_of(member), member.entry.size), member.entry.crc);
    } else if (!reads_in_part(member)) {
      member.open();
    } else {
      constexpr std::uint64_t at_once = 8 << 20;
      Buffer bytes(std::min(at_once, member.entry.size));
      for (std::uint64_t offset = 0; offset < member.entry.size; offset += at_once)
        read_part(member, offset, {bytes.edit(), std::min(at_once, member.entry.size - offset)});
    }
  }

  const std::string label;
  const Time modified;
  const Import import;
  std::deque<Member> members;
  bool has_prefix = false;

 private:
  // A few bytes mostly come with the local header, in one read.
  Bytes stored_start(const Member& member, std::uint64_t size) const {
    constexpr std::uint64_t with_header = 1024;
    const std::uint64_t header = member.entry.header_offset;
    if (member.position == 0 && size < with_header && header < reader_.size() &&
        reader_.size() - header > with_header) {
      const Bytes bytes = reader_.read(header, with_header);
      const std::uint64_t offset = data_offset(bytes.view(), member.entry) - header;
      member.position = header + offset;
      if (offset + size <= with_header) return bytes.slice(offset, size);
    }
    return reader_.read(position_of(member), size);
  }

  // Stored members with plain names need no libzip.
  zip_t* zip() {
    if (!zip_) zip_ = open(ZIP_RDONLY);
    return zip_.get();
  }

  std::string_view decoded_name(const Member& member) {
    const char* name = zip_get_name(zip(), member.index, 0);
    if (name == nullptr) raise(zip_get_error(zip()));
    return name;
  }

  void read_exactly(zip_file_t* file, std::span<char> out) {
    while (!out.empty()) {
      const zip_int64_t got = zip_fread(file, out.data(), std::min<std::size_t>(out.size(), 1 << 30));
      if (got < 0) raise(zip_file_get_error(file));
      if (got == 0) fail(Errc::damaged, "it ends early");
      out = out.subspan(static_cast<std::size_t>(got));
    }
  }

  std::uint64_t packed_size(const ZipEntry& entry) const { return std::min(entry.packed_size, import.outermost_size); }
  bool expands_too_far(const ZipEntry& entry) const {
    constexpr std::uint64_t always_allowed = std::uint64_t{64} << 20;
    return entry.size > always_allowed && entry.size / limits::inflation_ratio > packed_size(entry);
  }

  Bytes expand(const Member& member, std::uint64_t size) {
    if (expands_too_far(member.entry)) {
      fail(Errc::too_large, "it would expand from {} to {} bytes, more than the limit of {} times",
           packed_size(member.entry), member.entry.size, limits::inflation_ratio);
    }
    if (size > memory_limit())
      fail(Errc::too_large, "it would expand to {} bytes, more than the memory that this job may use", size);
    Buffer out(size);
    const std::lock_guard lock(mutex_);
    const ZipPtr<zip_file_t> file(zip_fopen_index(zip(), member.index, 0));
    if (!file) raise(zip_get_error(zip()));
    read_exactly(file.get(), {out.edit(), size});
    return out.bytes();
  }

  zip_int64_t handle(zip_source_cmd_t command, std::span<char> data) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_OPEN: position_ = 0; return 0;
      case ZIP_SOURCE_CLOSE: return 0;
      case ZIP_SOURCE_TELL: return static_cast<zip_int64_t>(position_);
      case ZIP_SOURCE_SEEK: position_ = seek(data, position_, reader_.size()); return 0;
      case ZIP_SOURCE_STAT: return give_stat(data, {.valid = ZIP_STAT_SIZE, .size = reader_.size()});
      case ZIP_SOURCE_READ: {
        const std::size_t size = std::min<std::uint64_t>(data.size(), reader_.size() - position_);
        reader_.read(position_, data.first(size));
        position_ += size;
        return static_cast<zip_int64_t>(size);
      }
      default: return -1;
    }
  }

  ForkSafeMutex mutex_;  // a `zip_t` is not thread-safe
  std::exception_ptr failure_;
  Reader reader_;
  std::uint64_t position_ = 0;
  Bytes names_;
  ZipPtr<zip_t> zip_;
};

std::string Member::label() const { return (archive->label + '/').append(entry.name); }
void Member::read_part(std::uint64_t offset, std::span<char> out) const { archive->read_part(*this, offset, out); }
bool Member::reads_in_part() const { return archive->reads_in_part(*this); }
void Member::verify() const { archive->verify(*this); }
std::optional<std::uint64_t> Member::place() const {
  return is_stored() && !archive->has_prefix ? std::optional(archive->position_of(*this)) : std::nullopt;
}
Time Member::modified() const { return archive->modified; }
Reader Member::open() const { return Reader(archive->detached(archive->read(*this, entry.size))); }
Bytes Member::head(std::size_t size) const { return archive->read(*this, std::min<std::uint64_t>(size, entry.size)); }

}  // namespace

ZipArchive open_zip(const FilePtr& file, const Import& import) {
  const auto archive = std::make_shared<Archive>(*file, inside(*file, import));
  std::vector<ZipMember> members;
  members.reserve(archive->members.size());
  for (const Member& member : archive->members) {
    std::string name(member.entry.name);
    if (member.entry.from_windows && name.find('/') == std::string::npos) std::ranges::replace(name, '\\', '/');
    members.push_back({std::move(name), FilePtr(archive, &member), member.entry.crc, member.entry.compressed});
  }
  ZipArchive zip = archive_of(std::move(members), *file, import);
  zip.has_prefix = archive->has_prefix;
  return zip;
}

}  // namespace datafs::detail
