// What formats that hold other files need.
#include <sys/mman.h>

#include "datafs/io/format.hpp"
#include "datafs/io/npy/layout.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/store/limits.hpp"

namespace datafs {

using namespace detail;

namespace {

// In memory at first, and then in a nameless file.
class UnpackedSink final : public Sink {
 public:
  explicit UnpackedSink(std::uint64_t most) : most_(most) {}

  void write_at(std::uint64_t offset, std::string_view bytes) override {
    constexpr std::uint64_t most_in_memory = std::uint64_t{32} << 20;
    size_ = std::max(size_, offset + bytes.size());
    if (size_ > most_) {
      fail(Errc::too_large, "it unpacks to more than {} MiB, and more than {} times its size",
           limits::unpacked_bytes >> 20, limits::inflation_ratio);
    }
    if (!file_ && size_ <= most_in_memory) return memory_.write_at(offset, bytes);
    doing("unpack into", "the folder TMPDIR", [&] {
      if (!file_) file_.emplace(scratch_file(), false).write_at(0, std::exchange(memory_.text, {}));
      file_->write_at(offset, bytes);
    });
  }

  Reader reader() && {
    if (!file_) return Reader(Bytes::adopt(std::move(memory_.text)));
    file_->flush();
    void* base = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file_->file().get(), 0);
    if (base == MAP_FAILED) fail_errno();
    const std::shared_ptr<const void> mapping(base, [length = size_](void* address) { munmap(address, length); });
    return Reader(Bytes::adopt(mapping, base, size_), true);
  }

 private:
  std::uint64_t most_;
  std::uint64_t size_ = 0;
  StringSink memory_;
  std::optional<FileSink> file_;
};

}  // namespace

InputFile InputFile::unpacked(std::string name, const std::function<void(Sink&)>& unpack) const {
  const Import inner = inside(*file(), import());
  UnpackedSink sink(std::max<std::uint64_t>(limits::unpacked_bytes, inner.outermost_size * limits::inflation_ratio));
  unpack(sink);
  return {opened_file(std::move(name), std::move(sink).reader()), inner};
}

Pinned read_archive(const InputFile& archive, const std::vector<std::pair<std::string, InputFile>>& members) {
  std::vector<ZipMember> listed;
  listed.reserve(members.size());
  for (const auto& [name, member] : members) listed.push_back({name, member.file()});
  const Import inner = inside(*archive.file(), archive.import());
  return import_folder(archive_of(std::move(listed), *archive.file(), inner).root, inner);
}

}  // namespace datafs
