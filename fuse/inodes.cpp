#include "fuse/inodes.hpp"

namespace datafs::detail {
namespace {

bool holds_little(const Inode& inode) {
  return inode.form.role == Form::Role::layout && inode.rendering && inode.rendering->size <= 4096;
}

}  // namespace

InodeTable::InodeTable(Inode top) {
  top.lasting = true;
  give_out(std::make_shared<Inode>(std::move(top)), 0, "");
}

InodePtr InodeTable::at(std::uint64_t number) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_number_.find(number);
  if (found == by_number_.end()) fail(static_cast<std::errc>(ESTALE), "the kernel has let go of it");
  return found->second;
}

InodePtr InodeTable::named(std::uint64_t parent, const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_name_.find({parent, name});
  return found != by_name_.end() ? found->second : nullptr;
}

InodePtr InodeTable::give_out(InodePtr inode, std::uint64_t parent, const std::string& name) {
  InodePtr superseded;  // freed after the mutex
  const std::lock_guard lock(mutex_);
  if (inode->is_directory()) inode = directories_.try_emplace(inode->st_ino, inode).first->second;
  if (inode->lookups++ == 0) {
    inode->number = next_number_++;
    by_number_.emplace(inode->number, inode);
    if (!inode->lasting) passing_.emplace(inode->number, inode);
  }
  inode->used = last_lookup_ = Inode::Clock::now();
  inode->parent = parent;
  inode->name = name;
  if (!inode->is_directory()) superseded = std::exchange(by_name_[{parent, name}], inode);
  return inode;
}

void InodeTable::forget(std::uint64_t number, std::uint64_t lookups) {
  InodePtr inode;  // freed after the mutex
  const std::lock_guard lock(mutex_);
  const auto found = by_number_.find(number);
  if (found == by_number_.end() || number == root) return;
  inode = found->second;
  inode->lookups -= std::min(lookups, inode->lookups);
  if (inode->lookups != 0) return;
  by_number_.erase(found);
  passing_.erase(number);
  if (inode->is_directory()) directories_.erase(inode->st_ino);
  if (const auto named = by_name_.find({inode->parent, inode->name});
      named != by_name_.end() && named->second == inode) {
    by_name_.erase(named);
  }
}

std::vector<std::pair<std::uint64_t, std::string>> InodeTable::idle_names() {
  std::vector<std::pair<std::uint64_t, std::string>> names;
  const auto now = Inode::Clock::now();
  const std::lock_guard lock(mutex_);
  const bool is_busy = now - last_lookup_ < std::chrono::seconds(1);
  for (const auto& [number, inode] : passing_) {
    // Dropping a name holds up the lookups in its directory, and so a long listing.
    const std::chrono::seconds patience(is_busy && holds_little(*inode) ? 30 : 1);
    if (inode->opens != 0 || now - inode->used < patience) continue;
    inode->used = now;
    // Dropping a directory that is still there would break `pwd` for whoever stands in it.
    if (!inode->is_directory() || !inode->dir.exists({})) names.emplace_back(inode->parent, inode->name);
  }
  return names;
}

}  // namespace datafs::detail
