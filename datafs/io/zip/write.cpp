#include <sys/stat.h>

#include <array>
#include <ctime>
#include <deque>

#include "datafs/io/npy/layout.hpp"
#include "datafs/io/npy/npy.hpp"
#include "datafs/io/zip/deflate.hpp"
#include "datafs/io/zip/libzip.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/table/detail/runs.hpp"

namespace datafs::detail {
namespace {

constexpr std::size_t alignment = 64;
constexpr zip_uint16_t alignment_field = 0xD935;
constexpr std::uint64_t zip64_from = 0xFFFFFFFF;
constexpr std::uint64_t worth_deflating = 256;

// How a node is written.
struct MemberPlan {
  MemberPlan(const Pinned& node, bool compress) : node(node) {
    if (node.is_directory() || (node.kind == Kind::value && is_sized_in_parts(node))) content = layout_content(node);
    size = content ? content->size() : layout_size(node);
    is_deflated = compress ? size >= worth_deflating : is_long_source();
    if (node.kind == Kind::value) checksums_size = BlockChecksums(size, is_deflated).field_size();
  }

  // The column `source` of merged runs repeats a path in every row, and would be most of the archive.
  bool is_long_source() const {
    constexpr std::uint64_t least_size = 1 << 16;
    return node.kind == Kind::value && size >= least_size && is_source_name(node.name) &&
           node.outline().dtype == DType::string;
  }

  ContentPtr open() const {
    ContentPtr opened = content ? content : layout_content(node);
    if (opened->size() != size) fail(Errc::damaged, "'{}' has changed since it was opened", node.name);
    return opened;
  }

  std::uint64_t packed_size() const {
    if (!is_deflated) return size;
    Deflater deflater(open());
    std::uint64_t packed = 0;
    for (std::string_view piece; !(piece = deflater.next()).empty();) packed += piece.size();
    return packed;
  }

  const Pinned& node;
  ContentPtr content;  // only if it holds little
  std::uint64_t size = 0;
  bool is_deflated = false;
  std::size_t checksums_size = 0;
};

// Follows where stored members will lie, since libzip does not say and each needs padding to be aligned.
class Placer {
 public:
  /// The size of the padding field's data for the next member; 0 for no field.
  std::size_t place(const std::string& path, const MemberPlan& member) {
    constexpr std::size_t zip64_size = 20, field_header = 4, least_data = 2;
    offset_ += local_header_size + path.size() + (member.size >= zip64_from ? zip64_size : 0);
    if (member.checksums_size != 0) offset_ += field_header + member.checksums_size;
    std::size_t padding = 0;
    if (member.node.kind == Kind::value && !member.is_deflated) {
      padding = least_data + (alignment - (offset_ + field_header + least_data) % alignment) % alignment;
      offset_ += field_header + padding;
    }
    offset_ += member.packed_size();
    return padding;
  }
  std::uint64_t offset() const { return offset_; }

 private:
  std::uint64_t offset_ = 0;
};

// Zip keeps local time, so the same wall-clock time in every zone gives the same bytes.
std::time_t fixed_time() {
  std::tm noon{.tm_hour = 12, .tm_mday = 1, .tm_year = 80, .tm_isdst = -1};
  return std::mktime(&noon);
}

// An archive that starts empty, and is written to a sink.
class Output final : public ZipCallbacks {
 public:
  Output(std::exception_ptr& failure, Sink& sink) : ZipCallbacks(failure), sink_(sink) {}

  std::uint64_t position() const { return sink_.position; }
  /// Replaces bytes in the header of the member that has just ended, once libzip has written that for the last time.
  void amend_header(std::uint64_t offset, std::string bytes) { amendment_ = {offset, std::move(bytes)}; }

 private:
  zip_int64_t handle(zip_source_cmd_t command, std::span<char> data) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT: return give_stat(data, {.valid = ZIP_STAT_SIZE, .size = 0});
      case ZIP_SOURCE_TELL_WRITE: return static_cast<zip_int64_t>(sink_.position);
      case ZIP_SOURCE_SEEK_WRITE:
        sink_.position = seek(data, sink_.position, size_);
        if (sink_.position == size_ && amendment_) {
          sink_.write_at(amendment_->first, amendment_->second);
          amendment_.reset();
        }
        return 0;
      case ZIP_SOURCE_WRITE:
        sink_.write({data.data(), data.size()});
        size_ = std::max(size_, sink_.position);
        return static_cast<zip_int64_t>(data.size());
      default: return 0;
    }
  }

  Sink& sink_;
  std::uint64_t size_ = 0;
  std::optional<std::pair<std::uint64_t, std::string>> amendment_;
};

// One member, whose content exists only while libzip copies it.
class MemberSource final : public ZipCallbacks {
 public:
  MemberSource(std::exception_ptr& failure, Output& output, MemberPlan plan, std::time_t time)
      : ZipCallbacks(failure), plan(std::move(plan)), output_(output), time_(time) {}
  std::uint32_t crc() const { return crc_; }

  const MemberPlan plan;

 private:
  struct Reading {
    ContentPtr content;
    BlockChecksums checksums;  // of stored bytes
    std::optional<Deflater> deflater;
    std::optional<std::uint64_t> position;  // of the bytes in the archive
    std::uint64_t offset = 0;
    std::string scratch;
    std::string_view piece;
  };

  void start() {
    reading_ = std::make_unique<Reading>(Reading{plan.open(), BlockChecksums(plan.size, false)});
    if (plan.is_deflated) reading_->deflater.emplace(reading_->content);
  }

  const BlockChecksums& checksums() const {
    return reading_->deflater ? reading_->deflater->checksums() : reading_->checksums;
  }

  zip_int64_t read(std::span<char> out) {
    constexpr std::size_t at_once = 4 << 20, in_cache = 1 << 20;
    Reading& at = *reading_;
    if (!at.position) at.position = output_.position();
    if (at.piece.empty() && at.deflater) {
      at.piece = at.deflater->next();
    } else if (at.piece.empty() && at.offset < plan.size) {
      at.piece = at.content->piece(at.offset, plan.node.source ? at_once : in_cache, at.scratch);
      at.offset += at.piece.size();
      at.checksums.add(at.piece);
    }
    crc_ = checksums().crc();
    const std::size_t size = at.piece.copy(out.data(), out.size());
    at.piece.remove_prefix(size);
    return static_cast<zip_int64_t>(size);
  }

  // The checksums are the last field of the header, and so end where the bytes begin.
  void finish() {
    if (plan.checksums_size != 0 && reading_ && reading_->position)
      output_.amend_header(*reading_->position - plan.checksums_size, checksums().field());
    reading_ = nullptr;
  }

  zip_int64_t handle(zip_source_cmd_t command, std::span<char> data) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
      case ZIP_SOURCE_OPEN: start(); return 0;
      case ZIP_SOURCE_READ: return read(data);
      case ZIP_SOURCE_CLOSE: finish(); return 0;
      case ZIP_SOURCE_STAT:
        // libzip copies what is said to be deflated already, and asks for the checksum again when it is done.
        return give_stat(
            data,
            {.valid = ZIP_STAT_SIZE | ZIP_STAT_MTIME | ZIP_STAT_COMP_METHOD | (plan.is_deflated ? ZIP_STAT_CRC : 0),
             .size = plan.size,
             .mtime = time_,
             .crc = crc_,
             .comp_method = static_cast<zip_uint16_t>(plan.is_deflated ? ZIP_CM_DEFLATE : ZIP_CM_STORE)});
      default: return -1;
    }
  }

  Output& output_;
  std::time_t time_;
  std::uint32_t crc_ = 0;
  std::unique_ptr<Reading> reading_;
};

}  // namespace

std::uint64_t write_zip(const Pinned& dir, bool compress, Sink& sink) {
  std::exception_ptr failure;
  Output output(failure, sink);
  std::deque<MemberSource> members;
  ZipPtr<zip_t> zip = output.open(ZIP_CREATE | ZIP_TRUNCATE);
  const auto check = [&](zip_int64_t result) {
    if (result < 0) output.raise(zip_get_error(zip.get()));
    return static_cast<zip_uint64_t>(result);
  };
  const std::time_t time = fixed_time();
  Placer placer;
  const std::vector<LayoutFile> files = layout_files(dir);
  for (const LayoutFile& file : files) {
    MemberSource& member = members.emplace_back(failure, output, MemberPlan(*file.node, compress), time);
    ZipPtr<zip_source_t> source = member.source();
    const zip_uint64_t index = check(zip_file_add(zip.get(), file.path.c_str(), source.get(), ZIP_FL_ENC_UTF_8));
    static_cast<void>(source.release());
    if (!member.plan.is_deflated) check(zip_set_file_compression(zip.get(), index, ZIP_CM_STORE, 0));
    // Without the file-type bits, fuse-zip refuses a member.
    check(zip_file_set_external_attributes(zip.get(), index, 0, ZIP_OPSYS_UNIX,
                                           static_cast<zip_uint32_t>(S_IFREG | 0644) << 16));
    const auto add_field = [&](zip_uint16_t id, const zip_uint8_t* data, std::size_t size) {
      if (size == 0) return;
      check(zip_file_extra_field_set(zip.get(), index, id, ZIP_EXTRA_FIELD_NEW, data, static_cast<zip_uint16_t>(size),
                                     ZIP_FL_LOCAL));
    };
    static constexpr std::array<zip_uint8_t, alignment + 2> padding = {alignment};
    add_field(alignment_field, padding.data(), compress ? 0 : placer.place(file.path, member.plan));
    const std::vector<zip_uint8_t> blank(member.plan.checksums_size);
    add_field(block_checksums_field, blank.data(), blank.size());
  }
  check(zip_close(zip.get()));
  static_cast<void>(zip.release());
  if (failure) std::rethrow_exception(failure);
  std::uint64_t digest = 0;
  for (std::size_t i = 0; i < files.size(); ++i)
    digest = add_to_digest(digest, files[i].path, members[i].plan.size, members[i].crc());
  return digest;
}

std::optional<std::uint64_t> stored_zip_size(const Pinned& dir) {
  constexpr std::size_t central_header = 46, end_record = 22, zip64_end_records = 56 + 20, most_plain_members = 0xFFFF;
  constexpr std::size_t field_header = 4, wide_number = 8;
  const std::vector<LayoutFile> files = layout_files(dir);
  Placer placer;
  std::uint64_t directory = 0;
  bool is_zip64 = files.size() > most_plain_members;
  for (const LayoutFile& file : files) {
    const MemberPlan member(*file.node, false);
    if (member.size >= zip64_from && member.is_deflated) return std::nullopt;
    const std::size_t wide_numbers = (member.size >= zip64_from ? 2 : 0) + (placer.offset() >= zip64_from ? 1 : 0);
    placer.place(file.path, member);
    directory +=
        central_header + file.path.size() + (wide_numbers != 0 ? field_header + wide_numbers * wide_number : 0);
    is_zip64 = is_zip64 || wide_numbers != 0;
  }
  is_zip64 = is_zip64 || placer.offset() > zip64_from;
  return placer.offset() + directory + end_record + (is_zip64 ? zip64_end_records : 0);
}

}  // namespace datafs::detail
