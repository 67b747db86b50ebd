#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "datafs/io/zip/libzip.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/store/detail/text.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

class Archive;

class Member final : public File {
 public:
  std::string label() const override;
  std::uint64_t size() const override { return stat.size; }
  Time modified() const override;
  Reader open() const override;
  Bytes head(std::size_t size) const override;
  // Datafs gives all members one time; a member that another tool has put in since has another.
  bool written_with(const File& other) const override {
    const auto* member = dynamic_cast<const Member*>(&other);
    return member != nullptr && member->archive == archive && member->stat.mtime == stat.mtime;
  }

  Archive* archive = nullptr;
  zip_stat_t stat{};
  mutable std::atomic<bool> verified = false;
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
    zip_ = open(ZIP_RDONLY);
    members = std::vector<Member>(static_cast<std::size_t>(zip_get_num_entries(zip_.get(), 0)));
    std::uint64_t stored = 0;
    for (std::size_t i = 0; i < members.size(); ++i) {
      members[i].archive = this;
      if (zip_stat_index(zip_.get(), i, 0, &members[i].stat) != 0) raise(zip_get_error(zip_.get()));
      stored += std::min(members[i].stat.comp_size, reader_.size() + 1);
      if (stored > reader_.size()) fail(Errc::damaged, "its members claim more bytes than it has");
    }
    // No checksum covers the names. Without its first member a snapshot would pass for another program's archive.
    const Bytes start = reader_.read(0, std::min<std::uint64_t>(30 + sidecar_name.size(), reader_.size()));
    const bool was_snapshot = start.view().ends_with(sidecar_name) && start.view()[26] == sidecar_name.size();
    if (was_snapshot && zip_name_locate(zip_.get(), sidecar_name.data(), ZIP_FL_ENC_RAW) < 0)
      fail(Errc::damaged, "its list of members is damaged");
  }

  /// The first `size` bytes of a member; all of them are verified.
  Bytes read(const Member& member, std::uint64_t size) {
    const zip_stat_t& stat = member.stat;
    const bool stored = stat.comp_method == ZIP_CM_STORE && stat.encryption_method == ZIP_EM_NONE;
    if (stored && stat.size != stat.comp_size) fail(Errc::damaged, "it is stored, but has two sizes");
    Bytes bytes = size == 0 ? Bytes() : stored ? reader_.read(offset_of(member), size) : expand(member, size);
    if (size == stat.size && !(member.verified && stored && reader_.is_stable())) {
      if (crc32_of(bytes.view()) != stat.crc) fail(Errc::damaged, "its checksum is wrong");
      member.verified = true;
    }
    return bytes;
  }

  const std::string label;
  const Time modified;
  const Import import;
  std::vector<Member> members;

 private:
  ZipPtr<zip_file_t> open_member(const Member& member, zip_flags_t flags) {
    ZipPtr<zip_file_t> file(zip_fopen_index(zip_.get(), member.stat.index, flags));
    if (!file) raise(zip_get_error(zip_.get()));
    return file;
  }

  void read_exactly(zip_file_t* file, std::span<char> out) {
    while (!out.empty()) {
      const zip_int64_t got = zip_fread(file, out.data(), std::min<std::size_t>(out.size(), 1 << 30));
      if (got < 0) raise(zip_file_get_error(file));
      if (got == 0) fail(Errc::damaged, "it ends early");
      out = out.subspan(static_cast<std::size_t>(got));
    }
  }

  // libzip has no call for where a member's bytes lie, so this has it read the first one and sees where it looked.
  std::uint64_t offset_of(const Member& member) {
    const std::lock_guard lock(mutex_);
    char first = 0;
    read_exactly(open_member(member, ZIP_FL_COMPRESSED).get(), {&first, 1});
    return last_read_;
  }

  Bytes expand(const Member& member, std::uint64_t size) {
    constexpr std::uint64_t always_allowed = std::uint64_t{64} << 20;
    const std::uint64_t packed = std::min(member.stat.comp_size, import.outermost_size);
    if (size > always_allowed && size / limits::inflation_ratio > packed) {
      fail(Errc::too_large, "it would expand from {} to {} bytes, more than the limit of {} times", packed, size,
           limits::inflation_ratio);
    }
    if (size / static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE)) >
        static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES))) {
      fail(Errc::too_large, "it would expand to {} bytes, more than this machine's memory", size);
    }
    Buffer out(size);
    const std::lock_guard lock(mutex_);
    read_exactly(open_member(member, 0).get(), {out.edit(), size});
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
        if (size != 0) last_read_ = std::exchange(position_, position_ + size);
        return static_cast<zip_int64_t>(size);
      }
      default: return -1;
    }
  }

  std::mutex mutex_;  // a `zip_t` is not thread-safe
  std::exception_ptr failure_;
  Reader reader_;
  std::uint64_t position_ = 0;
  std::uint64_t last_read_ = 0;
  ZipPtr<zip_t> zip_;
};

std::string Member::label() const { return archive->label + '/' + stat.name; }
Time Member::modified() const { return archive->modified; }
Reader Member::open() const { return Reader(archive->read(*this, stat.size)); }
Bytes Member::head(std::size_t size) const { return archive->read(*this, std::min<std::uint64_t>(size, stat.size)); }

}  // namespace

ZipArchive open_zip(const FilePtr& file, const Import& import) {
  const auto archive = std::make_shared<Archive>(*file, inside(*file, import));
  std::vector<ZipMember> members;
  members.reserve(archive->members.size());
  for (const Member& member : archive->members) {
    members.push_back(
        {member.stat.name, FilePtr(archive, &member), member.stat.crc, member.stat.comp_method != ZIP_CM_STORE});
  }
  return archive_of(std::move(members), *file, import);
}

}  // namespace datafs::detail
