// Answering the kernel.
#pragma once

#include "fuse/operations.hpp"

namespace datafs::detail {

inline Served& served(fuse_req_t request) { return *static_cast<Served*>(fuse_req_userdata(request)); }

/// Replies with the errno of the exception in hand, and notes in the errors file what an errno cannot say.
void reply_failure(fuse_req_t request) noexcept;
fuse_entry_param to_fuse(const Entry& entry);
void reply_entry(fuse_req_t request, const Entry& entry);

/// `Handler(served, request, …)` as a callback. It replies as its last step, or throws.
template <auto Handler, class... Args>
void guarded(fuse_req_t request, Args... args) noexcept {
  try {
    is_reader_interrupted = [request] { return fuse_req_interrupted(request) != 0; };
    requester = fuse_req_ctx(request)->pid;
    Handler(served(request), request, args...);
  } catch (...) {
    reply_failure(request);
  }
  is_reader_interrupted = nullptr;
}

}  // namespace datafs::detail
