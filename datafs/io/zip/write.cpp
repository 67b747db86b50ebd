#include <sys/stat.h>

#include <array>
#include <ctime>
#include <deque>

#include "datafs/io/npy/layout.hpp"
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

// The column `source` of merged runs repeats a path in every row, and would be most of the archive.
bool is_always_deflated(const Pinned& node) {
  constexpr std::uint64_t least_size = 1 << 16;
  return node.kind == Kind::value && is_source_name(node.name) && node.outline().dtype == DType::string &&
         layout_size(node) >= least_size;
}

std::uint64_t deflated_size(const Pinned& node) {
  Deflater deflater(layout_content(node));
  std::uint64_t size = 0;
  for (std::string_view piece; !(piece = deflater.next()).empty();) size += piece.size();
  return size;
}

// Follows where stored members will lie, since libzip does not say and each needs padding to be aligned.
class Placer {
 public:
  /// The size of the padding field's data for the next member; 0 for no field.
  std::size_t place(const LayoutFile& file, std::uint64_t size) {
    constexpr std::size_t local_header = 30, zip64_field = 20, field_header = 4, least_data = 2;
    offset_ += local_header + file.path.size() + (size >= zip64_from ? zip64_field : 0);
    std::size_t padding = 0;
    if (is_always_deflated(*file.node)) {
      size = deflated_size(*file.node);
    } else if (file.node->kind == Kind::value) {
      padding = least_data + (alignment - (offset_ + field_header + least_data) % alignment) % alignment;
      offset_ += field_header + padding;
    }
    offset_ += size;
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

// One member, whose content exists only while libzip copies it.
class MemberSource final : public ZipCallbacks {
 public:
  MemberSource(std::exception_ptr& failure, const Pinned& node, std::time_t time, bool compress)
      : ZipCallbacks(failure), node_(node), time_(time) {
    if (node.is_directory()) content_ = layout_content(node);
    size_ = content_ ? content_->size() : layout_size(node);
    deflated_ = compress ? size_ >= worth_deflating : is_always_deflated(node);
  }
  std::uint64_t size() const { return size_; }
  bool deflated() const { return deflated_; }
  std::uint32_t crc() const { return crc_; }

 private:
  struct Reading {
    std::optional<Deflater> deflater;
    std::uint64_t offset = 0;
    std::string scratch;
    std::string_view piece;
  };

  void start() {
    if (!content_) content_ = layout_content(node_);
    if (content_->size() != size_) fail(Errc::damaged, "'{}' has changed since it was opened", node_.name);
    reading_ = std::make_unique<Reading>();
    if (deflated_) reading_->deflater.emplace(content_);
  }

  zip_int64_t read(std::span<char> out) {
    Reading& at = *reading_;
    if (at.piece.empty() && at.deflater) {
      at.piece = at.deflater->next();
      crc_ = at.deflater->crc();
    } else if (at.piece.empty() && at.offset < size_) {
      at.piece = content_->piece(at.offset, std::size_t{1} << 20, at.scratch);
      at.offset += at.piece.size();
      crc_ = crc32_of(at.piece, crc_);
    }
    const std::size_t size = at.piece.copy(out.data(), out.size());
    at.piece.remove_prefix(size);
    return static_cast<zip_int64_t>(size);
  }

  zip_int64_t handle(zip_source_cmd_t command, std::span<char> data) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
      case ZIP_SOURCE_OPEN: start(); return 0;
      case ZIP_SOURCE_READ: return read(data);
      case ZIP_SOURCE_CLOSE:
        reading_ = nullptr;
        content_ = nullptr;
        return 0;
      case ZIP_SOURCE_STAT:
        // libzip copies what is said to be deflated already, and asks for the checksum again when it is done.
        return give_stat(
            data, {.valid = ZIP_STAT_SIZE | ZIP_STAT_MTIME | ZIP_STAT_COMP_METHOD | (deflated_ ? ZIP_STAT_CRC : 0),
                   .size = size_,
                   .mtime = time_,
                   .crc = crc_,
                   .comp_method = static_cast<zip_uint16_t>(deflated_ ? ZIP_CM_DEFLATE : ZIP_CM_STORE)});
      default: return -1;
    }
  }

  const Pinned& node_;
  std::time_t time_;
  std::uint64_t size_;
  bool deflated_;
  std::uint32_t crc_ = 0;
  ContentPtr content_;
  std::unique_ptr<Reading> reading_;
};

// An archive that starts empty, and is written to a sink.
class Output final : public ZipCallbacks {
 public:
  Output(std::exception_ptr& failure, Sink& sink) : ZipCallbacks(failure), sink_(sink) {}

 private:
  zip_int64_t handle(zip_source_cmd_t command, std::span<char> data) override {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT: return give_stat(data, {.valid = ZIP_STAT_SIZE, .size = 0});
      case ZIP_SOURCE_TELL_WRITE: return static_cast<zip_int64_t>(sink_.position);
      case ZIP_SOURCE_SEEK_WRITE: sink_.position = seek(data, sink_.position, size_); return 0;
      case ZIP_SOURCE_WRITE:
        sink_.write({data.data(), data.size()});
        size_ = std::max(size_, sink_.position);
        return static_cast<zip_int64_t>(data.size());
      default: return 0;
    }
  }

  Sink& sink_;
  std::uint64_t size_ = 0;
};

}  // namespace

std::uint64_t write_zip(const Pinned& dir, bool compress, Sink& sink, std::string_view comment) {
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
    MemberSource& member = members.emplace_back(failure, *file.node, time, compress);
    ZipPtr<zip_source_t> source = member.source();
    const zip_uint64_t index = check(zip_file_add(zip.get(), file.path.c_str(), source.get(), ZIP_FL_ENC_UTF_8));
    static_cast<void>(source.release());
    if (!member.deflated()) check(zip_set_file_compression(zip.get(), index, ZIP_CM_STORE, 0));
    // Without the file-type bits, fuse-zip refuses a member.
    check(zip_file_set_external_attributes(zip.get(), index, 0, ZIP_OPSYS_UNIX,
                                           static_cast<zip_uint32_t>(S_IFREG | 0644) << 16));
    if (const std::size_t padding = compress ? 0 : placer.place(file, member.size()); padding != 0) {
      static constexpr std::array<zip_uint8_t, alignment + 2> field = {alignment};
      check(zip_file_extra_field_set(zip.get(), index, alignment_field, ZIP_EXTRA_FIELD_NEW, field.data(),
                                     static_cast<zip_uint16_t>(padding), ZIP_FL_LOCAL));
    }
  }
  if (!comment.empty())
    check(zip_set_archive_comment(zip.get(), comment.data(), static_cast<zip_uint16_t>(comment.size())));
  check(zip_close(zip.get()));
  static_cast<void>(zip.release());
  if (failure) std::rethrow_exception(failure);
  std::uint64_t digest = 0;
  for (std::size_t i = 0; i < files.size(); ++i)
    digest = add_to_digest(digest, files[i].path, members[i].size(), members[i].crc());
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
    const std::uint64_t size = layout_size(*file.node);
    if (size >= zip64_from && is_always_deflated(*file.node)) return std::nullopt;
    const std::size_t wide_numbers = (size >= zip64_from ? 2 : 0) + (placer.offset() >= zip64_from ? 1 : 0);
    placer.place(file, size);
    directory +=
        central_header + file.path.size() + (wide_numbers != 0 ? field_header + wide_numbers * wide_number : 0);
    is_zip64 = is_zip64 || wide_numbers != 0;
  }
  is_zip64 = is_zip64 || placer.offset() > zip64_from;
  return placer.offset() + directory + end_record + (is_zip64 ? zip64_end_records : 0);
}

}  // namespace datafs::detail
