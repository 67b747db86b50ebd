#include "datafs/io/journal/version3/side_journal.hpp"

#include "datafs/io/journal/framing.hpp"
#include "datafs/io/zip/records.hpp"

namespace datafs::detail::version3 {
namespace {

struct FileHeader {
  std::array<char, 8> start;
  std::uint64_t synced;  // this much of the file has been on disk, so less is damage
  std::uint32_t version;
  std::uint32_t crc;
};

struct Header {
  std::uint64_t size;
  std::uint64_t digest;  // of its snapshot
  std::uint32_t flags;
  std::uint32_t crc;

  bool is_from_snapshot() const { return (flags & 1) != 0; }
  bool is_room() const { return (flags & 2) != 0; }
  bool is_checkpoint() const { return (flags & 4) != 0; }
  // The records before it are still there, and say the same.
  bool is_restated() const { return (flags & 8) != 0; }
};

template <class T>
T read_at(const Reader& file, std::uint64_t offset) {
  return number_at<T>(file.read(offset, sizeof(T)).view(), 0);
}

// Calls `use` with each whole record. Returns what is wrong if records that were once on disk cannot be read.
std::optional<std::string> read_records(const Reader& opened,
                                        const std::function<void(const Header&, const Bytes&)>& use) {
  const FileHeader first = opened.size() >= sizeof(FileHeader) ? read_at<FileHeader>(opened, 0) : FileHeader();
  if (std::string_view(first.start.data(), first.start.size()) != "datafsJ\n" || first.crc != crc_of(first, 0))
    return "the header of the journal beside it is damaged";
  check_version(first.version);
  const Reader file = opened.grown();
  constexpr std::size_t framing = sizeof(Header) + sizeof Header::crc;
  JournalMark at{sizeof first};
  while (at.offset + framing <= file.size()) {
    const auto header = read_at<Header>(file, at.offset);
    if (header.crc != crc_of(header, at.crc) || header.size > file.size() - at.offset - framing) break;
    const Bytes content = header.is_room() ? Bytes() : file.read(at.offset + sizeof header, header.size);
    const std::uint32_t crc = crc32_of(content.view(), header.crc);
    if (crc != read_at<std::uint32_t>(file, at.offset + sizeof header + header.size)) break;
    if (!header.is_room() && !header.is_restated()) use(header, content);
    at = {at.offset + framing + header.size, crc};
  }
  if (at.offset >= first.synced) return std::nullopt;
  return fmt::format(
      "the journal beside it is damaged or cut short from byte {} of {}, so what was flushed after that is missing",
      at.offset, first.synced);
}

}  // namespace

fs::path journal_path(const fs::path& snapshot) {
  std::error_code error;
  if (fs::is_symlink(snapshot, error)) return fs::weakly_canonical(snapshot, error) += ".journal";
  return snapshot.native() + ".journal";
}

SharedFilePtr open_journal(const fs::path& snapshot) {
  const fs::path path = journal_path(snapshot);
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return nullptr;
  return doing("read", path.string(), [&] { return SharedFile::at(path); });
}

SideJournal::SideJournal(Reader file, const Pinned& snapshot, std::uint64_t digest)
    : file_(std::move(file)), snapshot_(snapshot), digest_(digest), replay_(snapshot_) {}

std::optional<SideJournal> SideJournal::read(const SharedFilePtr& file, Pinned& snapshot, std::uint64_t digest) {
  snapshot.expand();
  SideJournal journal(Reader(file), snapshot, digest);
  const Time modified = time_of(file->status());
  std::size_t records = 0;
  bool is_ours = false;
  journal.problem_ = read_records(journal.file_, [&](const Header& header, const Bytes& content) {
    ++records;
    if (header.digest != digest || !(is_ours || header.is_from_snapshot())) return;
    if (header.is_from_snapshot()) {
      if (std::exchange(is_ours, true)) journal.replay_ = Replay(snapshot);
      journal.checkpoint_record_ = 0;
    }
    if (header.is_checkpoint()) journal.checkpoint_record_ = records;
    journal.replay_.apply(content, modified);
  });
  if (records != 0 && !is_ours) return std::nullopt;
  journal.file_ = journal.file_.grown();
  return journal;
}

std::optional<Pinned> SideJournal::checkpoint(const std::shared_ptr<const PieceFiles>& files) const {
  if (checkpoint_record_ == 0) return std::nullopt;
  std::optional<Replay> replay;
  std::size_t records = 0;
  read_records(file_, [&](const Header& header, const Bytes& content) {
    if (++records > checkpoint_record_ || header.digest != digest_) return;
    if (header.is_from_snapshot()) replay.emplace(snapshot_);
    if (replay) replay->apply(content, {});
  });
  return replay.value().tree(files);
}

}  // namespace datafs::detail::version3
