#include "fuse/reply.hpp"

namespace datafs::detail {
namespace {

int errno_of(const std::error_code& code) {
  if (code.category() == std::generic_category()) return code.value();
  if (code == Errc::removed) return ENOENT;
  if (code == Errc::too_large) return EFBIG;
  return code == Errc::damaged ? EIO : EINVAL;
}

}  // namespace

void reply_failure(fuse_req_t request) noexcept {
  int number = EIO;
  try {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      number = ENOMEM;
    } catch (const std::exception& thrown) {
      if (const auto* error = dynamic_cast<const Error*>(&thrown)) number = errno_of(error->code());
      if (number != ENOENT && number != ESTALE) served(request).files.note_error(thrown.what());
    }
  } catch (...) {
    // The errno is all that can be said.
  }
  fuse_reply_err(request, number);
}

fuse_entry_param to_fuse(const Entry& entry) {
  return {.ino = entry.number,
          .attr = entry.status,
          .attr_timeout = entry.status_timeout,
          .entry_timeout = entry.name_timeout};
}

void reply_entry(fuse_req_t request, const Entry& entry) {
  InodeTable& inodes = served(request).files.inodes;
  const fuse_entry_param parameters = to_fuse(entry);
  if (fuse_reply_entry(request, &parameters) != 0) inodes.forget(entry.number, 1);
}

}  // namespace datafs::detail
