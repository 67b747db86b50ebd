#include "datafs/io/disk/cancellable.hpp"

#include <atomic>

#include "datafs/io/archive.hpp"

namespace datafs {
namespace {

std::atomic<std::size_t> saves_under_way = 0;
std::atomic<std::uint64_t> cancellations = 0;
thread_local constinit std::size_t save_depth = 0;
thread_local constinit std::uint64_t cancellations_before = 0;

}  // namespace

detail::Cancellable::Cancellable() {
  if (save_depth++ == 0) cancellations_before = cancellations;
  ++saves_under_way;
}

detail::Cancellable::~Cancellable() {
  --saves_under_way;
  --save_depth;
}

void detail::Cancellable::throw_if_cancelled() {
  if (save_depth != 0 && cancellations != cancellations_before) fail(std::errc::operation_canceled, "it was cancelled");
}

bool cancel_saves() noexcept {
  ++cancellations;
  return saves_under_way != 0;
}

}  // namespace datafs
