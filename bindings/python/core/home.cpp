#include "bindings/python/core/home.hpp"

#include <algorithm>

namespace datafs::python {

void Home::keep(std::shared_ptr<void> open, bool saves) {
  kept_.push_back({std::move(open), saves});
  if (saves) saved_after_forks_ = forks;
}

void Home::let_go(const void* closed) {
  std::erase_if(kept_, [&](const Kept& kept) { return kept.open.get() == closed; });
  if (std::ranges::none_of(kept_, &Kept::saves)) saved_after_forks_ = never;
}

void Home::warn_of_fork() {
  saved_after_forks_ = never;
  warn_now(
      "this process has a copy of its parent's store, and nothing saves what it writes there; give each process its "
      "own Store and Autosave, or send the results back");
}

}  // namespace datafs::python
