#include "datafs/io/zip/deflate.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>

#include "datafs/base/detail/vector_state.hpp"
#include "datafs/io/zip/zip.hpp"
#include "datafs/stats/detail/parallel.hpp"

namespace datafs::detail {
namespace {

// Enough to keep the threads busy, since all of them are held at once.
std::size_t batch_pieces() { return std::min<std::size_t>(32, 6 * threads_to_use()); }

// With no history, ISA-L 2.30 hashes the address of its stream in place of some input, so that equal pieces can give
// different bytes. So the first byte goes into a stored block, and is the history of the rest.
Bytes deflate_piece(std::string_view input, bool last) {
  constexpr std::string_view stored_block_of_one_byte("\x00\x01\x00\xFE\xFF", 5);
  Buffer out(input.size() + input.size() / 64 + 512);
  *std::ranges::copy(stored_block_of_one_byte, out.edit()).out = input.front();
  const std::size_t head = stored_block_of_one_byte.size() + 1;
  auto* const in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data()));

  std::vector<std::uint8_t> workspace(ISAL_DEF_LVL1_DEFAULT);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_init(stream.get());
  stream->level = 1;
  stream->level_buf = workspace.data();
  stream->level_buf_size = static_cast<std::uint32_t>(workspace.size());
  stream->flush = last ? NO_FLUSH : FULL_FLUSH;
  stream->end_of_stream = last ? 1 : 0;
  stream->next_in = in + 1;
  stream->avail_in = static_cast<std::uint32_t>(input.size() - 1);
  stream->next_out = reinterpret_cast<std::uint8_t*>(out.edit() + head);
  stream->avail_out = static_cast<std::uint32_t>(out.size() - head);
  const ClearVectorsAfter clear;
  int code = isal_deflate_set_dict(stream.get(), in, 1);
  if (code == COMP_OK) code = isal_deflate(stream.get());
  if (code != COMP_OK) fail(std::errc::io_error, "ISA-L failed with code {}", code);
  if (stream->avail_in != 0 || stream->avail_out == 0) fail(std::errc::io_error, "ISA-L has run out of room");
  out.truncate(head + stream->total_out);
  return out.bytes();
}

}  // namespace

std::string_view Deflater::next() {
  if (given_ == batch_.size()) compress_batch();
  return given_ < batch_.size() ? batch_[given_++].view() : std::string_view();
}

void Deflater::compress_batch() {
  const std::size_t count = std::min<std::uint64_t>(
      batch_pieces(), (content_->size() - offset_ + deflate_piece_size - 1) / deflate_piece_size);
  std::vector<std::string> scratch(count);
  std::vector<std::string_view> input(count);
  batch_.assign(count, {});
  given_ = 0;
  parallel_for(count, [&](std::size_t i) {
    const std::uint64_t begin = offset_ + i * deflate_piece_size;
    input[i] = content_->read(begin, deflate_piece_size, scratch[i]);
    batch_[i] = deflate_piece(input[i], begin + deflate_piece_size >= content_->size());
  });
  for (std::size_t i = 0; i < count; ++i) {
    checksums_.add_deflated(input[i], batch_[i].size());
    offset_ += input[i].size();
  }
}

bool inflate_into(std::string_view packed, std::span<char> out) {
  const auto state = std::make_unique<inflate_state>();
  const ClearVectorsAfter clear;
  isal_inflate_init(state.get());
  auto* in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(packed.data()));
  auto* to = reinterpret_cast<std::uint8_t*>(out.data());
  state->next_in = in;
  state->next_out = to;
  // ISA-L counts in 32 bits.
  const auto some = [](std::uint64_t size) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(size, 1U << 30));
  };
  while (state->next_out != to + out.size()) {
    const std::pair before(state->next_in, state->next_out);
    state->avail_in = some(packed.size() - static_cast<std::size_t>(state->next_in - in));
    state->avail_out = some(out.size() - static_cast<std::size_t>(state->next_out - to));
    if (isal_inflate(state.get()) != ISAL_DECOMP_OK || before == std::pair(state->next_in, state->next_out))
      return false;
  }
  return true;
}

}  // namespace datafs::detail
