#include "datafs/io/zip/block_checksums.hpp"

#include "datafs/io/zip/zip.hpp"

namespace datafs::detail {

void BlockChecksums::read(const Reader& member, std::uint32_t crc, std::uint64_t offset, std::span<char> out) {
  constexpr std::uint64_t block_size = 256 << 10;
  member.part(offset, out.size());  // which throws if there is no such part
  std::string block;
  const auto read_block = [&](std::uint64_t index, std::uint32_t sum_before) {
    const std::uint64_t begin = index * block_size;
    block.resize(std::min(block_size, member.size() - begin));
    member.read(begin, block);
    const std::uint64_t from = std::max(begin, offset), to = std::min(begin + block.size(), offset + out.size());
    if (from < to) block.copy(&out[from - offset], to - from, from - begin);
    return crc32_of(block, sum_before);
  };
  if (const Sums* known = sums_) {
    for (std::uint64_t index = offset / block_size; index * block_size < offset + out.size(); ++index) {
      if (read_block(index, known->at(index)) != known->at(index + 1))
        fail(Errc::damaged, "its checksum is wrong, since the file has changed while it was open");
    }
    return;
  }
  auto sums = std::make_unique<Sums>(1, 0);
  for (std::uint64_t index = 0; index * block_size < member.size(); ++index)
    sums->push_back(read_block(index, sums->back()));
  if (sums->back() != crc) fail(Errc::damaged, "its checksum is wrong");
  if (const Sums* none = nullptr; sums_.compare_exchange_strong(none, sums.get())) static_cast<void>(sums.release());
}

}  // namespace datafs::detail
