#include "datafs/formats/archive/zstd.hpp"

#include <zstd.h>
#include <zstd_errors.h>

namespace datafs::detail {
namespace {

std::size_t checked_zstd(std::size_t result) {
  if (ZSTD_isError(result) == 0) return result;
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
    fail(Errc::too_large, "there is not enough memory for the window that it was compressed with");
  fail(Errc::damaged, "it is damaged ({})", ZSTD_getErrorName(result));
}

}  // namespace

// pzstd starts with a frame that is to be skipped, whose mark has any four lowest bits.
bool starts_as_zstd(std::string_view start) {
  return start.starts_with("\x28\xB5\x2F\xFD") || (start.find("\x2A\x4D\x18") == 1 && (start.front() & 0xF0) == 0x50);
}

void unpack_zstd(const InputFile& file, Sink& sink) {
  const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  // A window takes memory only as far as it is filled, and the sink limits that.
  const int longest_window = ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound;
  checked_zstd(ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, longest_window));
  std::string output(ZSTD_DStreamOutSize(), '\0');
  bool is_in_frame = false;
  for (std::uint64_t offset = 0; offset < file.size(); offset += ZSTD_DStreamInSize()) {
    const std::string input = file.read(offset, std::min<std::uint64_t>(ZSTD_DStreamInSize(), file.size() - offset));
    // The library takes the last byte of a frame only once it has given all the output.
    for (ZSTD_inBuffer in{input.data(), input.size(), 0}; in.pos < in.size;) {
      ZSTD_outBuffer out{output.data(), output.size(), 0};
      is_in_frame = checked_zstd(ZSTD_decompressStream(context.get(), &out, &in)) != 0;
      sink.write({output.data(), out.pos});
    }
  }
  if (is_in_frame) fail(Errc::damaged, "it is cut short, or still being written; zstdcat prints what there is");
}

}  // namespace datafs::detail
