#include "bindings/python/core/home.hpp"

#include <algorithm>

namespace datafs::python {
namespace {

void keep_until_exit(std::shared_ptr<void> open) {
  static auto* const all = new std::vector<std::shared_ptr<void>>;
  all->push_back(std::move(open));
}

}  // namespace

// A store that goes while no Python code runs goes because the program is ending, as when `sys.exit` has left the
// function that had it. Its runs stay open until it is known how the program ends.
Home::~Home() {
  end_if_abandoned();
  if (kept_.empty() || (!is_exiting && PyEval_GetFrame() != nullptr)) return;
  for (Kept& kept : kept_) keep_until_exit(std::move(kept.open));
}

void Home::keep(std::shared_ptr<void> open, Ender cut_short) {
  kept_.push_back({std::move(open), std::move(cut_short)});
  if (kept_.back().saves()) saved_after_forks_ = forks;
  abandoned_.reset();
}

void Home::let_go(const void* closed) {
  std::erase_if(kept_, [&](const Kept& kept) { return kept.open.get() == closed; });
  if (std::ranges::none_of(kept_, &Kept::saves)) saved_after_forks_ = never;
}

void Home::end_if_abandoned() {
  const std::optional<CutShort> cut_short = std::exchange(abandoned_, std::nullopt);
  if (!cut_short) return;
  for (const Kept& kept : std::vector(kept_)) {
    if (!kept.saves() || kept.made_after_forks != forks) continue;
    try {
      kept.cut_short(*cut_short);
      let_go(kept.open.get());
    } catch (const std::exception& error) {
      Unlocked::warn(error.what());
    }
  }
}

void Home::warn_of_fork() {
  saved_after_forks_ = never;
  warn_now(
      "this process has a copy of its parent's store, and nothing saves what it writes there; give each process its "
      "own Store and Autosave, or send the results back");
}

}  // namespace datafs::python
