#include "datafs/io/journal/snapshot_value.hpp"

#include "datafs/io/journal/saved_rows.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/store/detail/trees.hpp"

namespace datafs::detail {
namespace {

constexpr std::uint64_t verified_block = 256 << 10;

// Reads a block of the elements, copies what `out` wants of it, and returns the checksum after it.
class BlockReader {
 public:
  BlockReader(const Reader& file, const StoredNumbers& stored, std::uint64_t offset, std::span<char> out)
      : file_(file), stored_(stored), offset_(offset), out_(out) {}

  std::uint32_t read(std::uint64_t block, std::uint32_t before) {
    const std::uint64_t begin = block * verified_block;
    scratch_.resize(std::min(verified_block, stored_.size - begin));
    file_.read(stored_.position + begin, scratch_);
    const std::uint64_t from = std::max(begin, offset_);
    const std::uint64_t to = std::min(begin + scratch_.size(), offset_ + out_.size());
    if (from < to) scratch_.copy(&out_[from - offset_], to - from, from - begin);
    return crc32_of(scratch_, before);
  }

 private:
  const Reader& file_;
  const StoredNumbers& stored_;
  std::uint64_t offset_;
  std::span<char> out_;
  std::string scratch_;
};

}  // namespace

SnapshotValue::SnapshotValue(const Pinned& value, std::shared_ptr<const Reader> file)
    : kind_(value.kind), source_(value.source), file_(std::move(file)) {}

Pinned SnapshotValue::pinned() const { return {.kind = kind_, .source = source_}; }

std::optional<StoredNumbers> SnapshotValue::stored(std::uint64_t least_size) const {
  return source_ ? stored_numbers(*source_, least_size) : std::nullopt;
}

void SnapshotValue::verify_member(const StoredNumbers& stored, std::uint64_t offset, std::span<char> out) const {
  BlockReader reader(*file_, stored, offset, out);
  auto sums = std::make_unique<Checksums>(
      1, crc32_of(file_->read(stored.member.position, stored.position - stored.member.position).view()));
  for (std::uint64_t block = 0; block * verified_block < stored.size; ++block)
    sums->push_back(reader.read(block, sums->back()));
  if (sums->back() != stored.member.crc) fail(Errc::damaged, "its checksum is wrong");
  if (const Checksums* none = nullptr; checksums_.compare_exchange_strong(none, sums.get()))
    static_cast<void>(sums.release());
}

void SnapshotValue::read_stored(const StoredNumbers& stored, std::uint64_t offset, std::span<char> out) const {
  if (offset > stored.size || out.size() > stored.size - offset)
    fail(Errc::damaged, "its journal speaks of bytes that its snapshot does not have");
  const Checksums* sums = checksums_;
  if (sums == nullptr) return verify_member(stored, offset, out);
  BlockReader reader(*file_, stored, offset, out);
  for (std::uint64_t block = offset / verified_block; block * verified_block < offset + out.size(); ++block) {
    if (reader.read(block, sums->at(block)) != sums->at(block + 1)) fail(Errc::damaged, "its checksum is wrong");
  }
}

Bytes SnapshotValue::decoded(std::size_t part) const {
  if (part == marks_part) return RowMarker(gaps_of(pinned())).words().bytes();
  return Builder(pinned().elements()).part(part);
}

}  // namespace datafs::detail
