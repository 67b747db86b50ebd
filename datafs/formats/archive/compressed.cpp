// A compressed file is read as what it holds.
#include <isa-l/igzip_lib.h>
#include <strings.h>

#include <algorithm>

#include "datafs/base/detail/vector_state.hpp"
#include "datafs/formats/archive/libarchive.hpp"
#include "datafs/formats/archive/zstd.hpp"
#include "datafs/formats/module.hpp"
#include "datafs/formats/parts.hpp"

namespace datafs::detail {
namespace {

using Unpack = void (*)(const InputFile&, Sink&);

constexpr std::string_view gzip_mark = "\x1F\x8B\x08";

// By isa-l, since libarchive does not verify gzip's checksum. A file may be several streams, and then zeros.
void unpack_gzip(const InputFile& file, Sink& sink) {
  constexpr std::size_t block = std::size_t{1} << 18;
  const auto state = std::make_unique<inflate_state>();
  const ClearVectorsAfter clear;
  isal_inflate_init(state.get());
  std::string input;
  std::span<char> rest;      // of `input`
  std::uint64_t offset = 0;  // of `rest`
  const auto keep_ahead = [&](std::size_t least) {
    if (rest.size() >= std::min<std::uint64_t>(least, file.size() - offset)) return;
    input = file.read(offset, std::min<std::uint64_t>(block, file.size() - offset));
    rest = input;
  };
  const auto advance = [&](std::size_t count) {
    rest = rest.subspan(count);
    offset += count;
  };
  std::string output(block, '\0');
  while (offset < file.size()) {
    keep_ahead(block / 2);  // isa-l must get a header in one piece
    if (rest.front() == '\0') {
      advance(1);
      continue;
    }
    isal_inflate_reset(state.get());
    state->crc_flag = ISAL_GZIP;
    while (state->block_state != ISAL_BLOCK_FINISH) {
      keep_ahead(1);
      state->next_in = reinterpret_cast<std::uint8_t*>(rest.data());
      state->avail_in = static_cast<std::uint32_t>(rest.size());
      state->next_out = reinterpret_cast<std::uint8_t*>(output.data());
      state->avail_out = block;
      const int status = isal_inflate(state.get());
      if (status == ISAL_INCORRECT_CHECKSUM) fail(Errc::damaged, "it is damaged: its checksum is wrong");
      if (status != ISAL_DECOMP_OK) fail(Errc::damaged, "it is damaged, or goes on with something that is not gzip");
      const bool is_stuck =
          state->avail_in == rest.size() && state->avail_out == block && state->block_state != ISAL_BLOCK_FINISH;
      if (is_stuck) fail(Errc::damaged, "it is cut short, or still being written; zcat prints what there is");
      sink.write({output.data(), block - state->avail_out});
      advance(rest.size() - state->avail_in);
    }
  }
}

void unpack_by_libarchive(const InputFile& file, Sink& sink) { DATAFS_MODULE(libarchive).unpack(file, sink); }

struct Compression {
  const char* extension;
  const char* of_tar;
  bool (*starts)(std::string_view);
  Unpack unpack;
};

constexpr std::array<Compression, 4> compressions = {{
    {".gz", ".tgz", [](std::string_view start) { return start.starts_with(gzip_mark); }, unpack_gzip},
    {".bz2", ".tbz2", [](std::string_view start) { return start.starts_with("BZh") && start.find("1AY&SY") == 4; },
     unpack_by_libarchive},
    {".xz", ".txz", [](std::string_view start) { return start.starts_with("\xFD\x37zXZ"); }, unpack_by_libarchive},
    {".zst", ".tzst", starts_as_zstd, unpack_zstd},
}};

std::string inner_name(const std::string& name) {
  const std::string extension = std::filesystem::path(name).extension();
  const std::string stem = name.substr(0, name.size() - extension.size());
  for (const Compression& compression : compressions) {
    if (strcasecmp(extension.c_str(), compression.extension) == 0) return stem;
    if (strcasecmp(extension.c_str(), compression.of_tar) == 0) return stem + ".tar";
  }
  return name;
}

// The content decides how, since browsers unpack a download and keep its name.
Pinned read_compressed(const InputFile& file) {
  constexpr std::uint64_t longest_mark = 10;
  const std::string start = file.read(0, std::min(longest_mark, file.size()));
  const auto* const known =
      std::ranges::find_if(compressions, [&](const Compression& one) { return one.starts(start); });
  const Unpack unpack = known != compressions.end() ? known->unpack : unpack_by_libarchive;
  const std::string name = inner_name(file.name());
  Pinned node = read_any(file.unpacked(name, [&](Sink& sink) { unpack(file, sink); }));
  if (node.is_directory()) return node;
  node.name = stem_of(Path(name).filename());
  return directory_of({std::move(node)});
}

}  // namespace

std::vector<Format> compressed_formats() {
  std::vector<Format> all;
  for (const Compression& compression : compressions) {
    all.push_back({.extension = compression.extension, .read = read_compressed, .recognises = compression.starts});
    all.push_back({.extension = compression.of_tar, .read = read_compressed});
  }
  return all;
}

}  // namespace datafs::detail
