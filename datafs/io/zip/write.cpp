// Writing snapshots. libzip would copy each byte once more, and take its checksum a second time.
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/npy/npy.hpp"
#include "datafs/io/zip/deflate.hpp"
#include "datafs/io/zip/ending.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/table/detail/runs.hpp"

namespace datafs::detail {
namespace {

// One node as a member whose header begins at `offset`.
class MemberWriter {
 public:
  MemberWriter(const LayoutFile& file, bool compress, std::uint64_t offset)
      : node_(*file.node), entry_{.name = file.path, .header_offset = offset} {
    constexpr std::uint64_t worth_deflating = 256;
    if (node_.is_directory() || (is_value() && is_sized_in_parts(node_))) content_ = layout_content(node_);
    entry_.packed_size = entry_.size = content_ ? content_->size() : layout_size(node_);
    entry_.compressed = compress ? entry_.size >= worth_deflating : is_long_source();
    if (is_value()) checksums_.resize(BlockChecksums(entry_.size, entry_.compressed).field_size());
    if (is_value() && !compress && !entry_.compressed) align();
  }

  const ZipEntry& entry() const { return entry_; }

  /// The header comes twice, since it holds what only the bytes tell.
  void write(Sink& sink) {
    sink.write(header());
    if (entry_.compressed) {
      deflate([&](std::string_view piece) { sink.write(piece); });
    } else {
      store(sink);
    }
    sink.write_at(entry_.header_offset, header());
  }

  /// How many bytes `write` would write.
  std::uint64_t measure() {
    if (entry_.compressed) deflate([](std::string_view /*piece*/) {});
    return header().size() + entry_.packed_size;
  }

 private:
  bool is_value() const { return node_.kind == Kind::value; }

  // The column `source` of merged runs repeats a path in every row, and would be most of the archive.
  bool is_long_source() const {
    constexpr std::uint64_t least_size = 1 << 16;
    return is_value() && entry_.size >= least_size && is_source_name(node_.name) &&
           node_.outline().dtype == DType::string;
  }

  std::string header() const {
    return local_header(entry_,
                        checksums_.empty() ? padding_ : padding_ + as_extra_field(block_checksums_field, checksums_));
  }

  // The field's data is the alignment in two bytes, and then zeros.
  void align() {
    constexpr std::uint16_t alignment_field = 0xD935;
    constexpr char alignment = 64;
    std::string data = {alignment, 0};
    const std::uint64_t end = entry_.header_offset + header().size() + field_header_size + data.size();
    data.append((alignment - end % alignment) % alignment, '\0');
    padding_ = as_extra_field(alignment_field, data);
  }

  ContentPtr open() const {
    ContentPtr opened = content_ ? content_ : layout_content(node_);
    if (opened->size() != entry_.size) fail(Errc::damaged, "'{}' has changed since it was opened", node_.name);
    return opened;
  }

  void store(Sink& sink) {
    constexpr std::size_t read_at_once = 4 << 20, in_cache = 256 << 10;
    const ContentPtr content = open();
    BlockChecksums checksums(entry_.size, false);
    std::string scratch;
    for (std::uint64_t offset = 0; offset < entry_.size;) {
      const std::string_view piece = content->piece(offset, node_.source ? read_at_once : in_cache, scratch);
      checksums.add(piece);
      sink.write(piece);
      offset += piece.size();
    }
    take(checksums);
  }

  void deflate(const std::function<void(std::string_view)>& use) {
    Deflater deflater(open());
    entry_.packed_size = 0;
    for (std::string_view piece; !(piece = deflater.next()).empty(); entry_.packed_size += piece.size()) use(piece);
    take(deflater.checksums());
  }

  void take(const BlockChecksums& checksums) {
    entry_.crc = checksums.crc();
    if (!checksums_.empty()) checksums_ = checksums.field();
  }

  const Pinned& node_;
  ZipEntry entry_;
  ContentPtr content_;  // only if it holds little
  std::string padding_;
  std::string checksums_;
};

}  // namespace

std::uint64_t write_zip(const Pinned& dir, bool compress, Sink& sink) {
  CentralDirectory directory;
  std::uint64_t digest = 0;
  for (const LayoutFile& file : layout_files(dir)) {
    MemberWriter member(file, compress, sink.position);
    member.write(sink);
    directory.add(member.entry());
    digest = add_to_digest(digest, file.path, member.entry().size, member.entry().crc);
  }
  sink.write(std::move(directory).bytes(sink.position));
  return digest;
}

std::uint64_t stored_zip_size(const Pinned& dir) {
  CentralDirectory directory;
  std::uint64_t offset = 0;
  for (const LayoutFile& file : layout_files(dir)) {
    MemberWriter member(file, false, offset);
    offset += member.measure();
    directory.add(member.entry());
  }
  return offset + std::move(directory).bytes(offset).size();
}

}  // namespace datafs::detail
