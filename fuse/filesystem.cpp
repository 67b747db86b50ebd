#include "fuse/filesystem.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "datafs/base/resources.hpp"
#include "datafs/base/text.hpp"
#include "datafs/io/text.hpp"
#include "datafs/live/draft.hpp"
#include "datafs/live/inspect.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail {
namespace {

constexpr double forever = 86400;
constexpr std::size_t block_size = 4096;
constexpr std::uint64_t growing_ino = std::uint64_t{1} << 62;
constexpr std::uint64_t draft_ino = std::uint64_t{1} << 61;
constexpr std::uint64_t errors_ino = 1;

Inode directory_inode(const Dir& dir, bool lasting) {
  const Form form{Form::Role::layout, "", Kind::directory};
  return {.dir = dir, .form = form, .st_ino = st_ino_of(dir.status().id, form), .lasting = lasting};
}

}  // namespace

std::uint64_t st_ino_of(std::uint64_t node_id, const Form& form) {
  constexpr std::uint64_t forms_of_a_node = 1024;
  const auto& all = formats();
  const auto format =
      static_cast<std::uint64_t>(form.format != nullptr ? std::ranges::find(all, form.format) - all.begin() : 0);
  const std::uint64_t end = !form.end ? 0 : forms_of_a_node / (form.end->is_matrix ? 8 : form.end->is_tail ? 2 : 4);
  // `cmp` takes files with one number for the same.
  constexpr std::uint64_t rows_told_apart = 1 << 20, first_bit_of_row = 40;
  const std::uint64_t row = form.end ? form.end->row.value_or(0) % rows_told_apart : 0;
  return (row << first_bit_of_row) + node_id * forms_of_a_node + static_cast<std::uint64_t>(form.role) + format + end;
}

Filesystem::Filesystem(const Dir& dir, MountOptions options)
    : options(std::move(options)),
      inodes(directory_inode(dir, true)),
      updater([this](const std::string& message) { note_error("warning: " + message); }),
      renderer_(!this->options.frozen) {}

std::optional<Entry> Filesystem::lookup(std::uint64_t parent, const std::string& name, pid_t caller) {
  const InodePtr holder = inodes.at(parent);
  const auto hidden_from = [](const Inode& it) { return it.sidecar_hidden_from; };
  if (name == sidecar_name && caller != 0 && inodes.with(*holder, hidden_from) == caller) return std::nullopt;
  const auto form = updater.find(holder->dir, name);
  InodePtr inode;
  if (form && form->role == Form::Role::layout && form->kind == Kind::directory) {
    inode = std::make_shared<Inode>(directory_inode(holder->dir.open_dir(name), options.frozen));
  } else if (form) {
    inode = file_inode(*holder, *form, inodes.named(parent, name));
  } else if (parent == InodeTable::root && name == errors_name) {
    inode = errors_inode(holder->dir);
  } else {
    return std::nullopt;
  }
  return entry_for(*inodes.give_out(inode, parent, name));
}

InodePtr Filesystem::file_inode(const Inode& parent, const Form& form, const InodePtr& known) {
  const bool same_form = known && known->form.role == form.role && known->form.kind == form.kind;
  const auto previous = same_form ? inodes.with(*known, [](const Inode& it) { return it.rendering; }) : nullptr;
  const auto rendering = renderer_.render(parent.dir, form, previous);
  if (previous && rendering == previous && (rendering->growth_id == 0 || options.frozen)) return known;
  // A new st_ino is what makes `tail -F` start again. On any other file it would make `cp` refuse to copy.
  return std::make_shared<Inode>(Inode{
      .dir = parent.dir,
      .form = form,
      .st_ino = rendering->growth_id != 0 ? growing_ino + rendering->growth_id : st_ino_of(rendering->node_id, form),
      .lasting = options.frozen && form.role != Form::Role::other,
      .rendering = rendering,
      .refreshed = Inode::Clock::now()});
}

void Filesystem::grow(Inode& inode, const std::shared_ptr<const Rendering>& rendering) {
  inodes.with(inode, [&](Inode& it) {
    it.refreshed = Inode::Clock::now();
    const bool longer = rendering->growth_id == it.rendering->growth_id && rendering->size >= it.rendering->size;
    return longer ? std::exchange(it.rendering, rendering) : nullptr;
  });
}

InodePtr Filesystem::errors_inode(const Dir& dir) {
  std::string text;
  const std::lock_guard lock(mutex_);
  for (const std::string& line : errors_) text += line;
  const ContentPtr content = content_of({Bytes::adopt(std::move(text))});
  const Rendering rendering{
      .modified = std::chrono::system_clock::now(), .size = content->size(), .open = [content] { return content; }};
  return std::make_shared<Inode>(
      Inode{.dir = dir, .st_ino = errors_ino, .rendering = std::make_shared<Rendering>(rendering)});
}

Entry Filesystem::created(std::uint64_t parent, const std::string& name, const Form& form,
                          const std::shared_ptr<Draft>& draft) {
  static std::atomic<std::uint64_t> next_ino = draft_ino;
  const Dir dir = inodes.at(parent)->dir;
  const std::uint64_t id = dir.status(form.node).id;
  return entry_for(*inodes.give_out(
      std::make_shared<Inode>(
          Inode{.dir = dir, .form = form, .st_ino = id != 0 ? st_ino_of(id, form) : next_ino++, .draft = draft}),
      parent, name));
}

void Filesystem::hide_sidecar(std::uint64_t directory, pid_t from) {
  inodes.with(*inodes.at(directory), [&](Inode& it) { it.sidecar_hidden_from = from; });
}

void Filesystem::remove_sidecar(std::uint64_t directory, pid_t caller) {
  inodes.with(*inodes.at(directory), [&](Inode& it) { it.sidecar_hidden_from = it.sidecar_removed_by = caller; });
}

void Filesystem::add_draft(const std::shared_ptr<Draft>& draft) {
  const std::lock_guard lock(mutex_);
  std::erase_if(drafts_, [](const auto& known) { return known.expired(); });
  drafts_.push_back(draft);
}

std::vector<std::shared_ptr<Draft>> Filesystem::drafts() {
  std::vector<std::shared_ptr<Draft>> open;
  const std::lock_guard lock(mutex_);
  for (const auto& known : drafts_) {
    if (auto draft = known.lock()) open.push_back(std::move(draft));
  }
  return open;
}

void Filesystem::note_error(std::string_view message) {
  const std::lock_guard lock(mutex_);
  std::string line = abridged(message) + '\n';
  if (errors_.empty() || errors_.back() != line) errors_.push_back(std::move(line));
  if (errors_.size() > 100) errors_.pop_front();
}

Entry Filesystem::entry_for(Inode& inode) const {
  Entry entry{.name_timeout = options.frozen && inode.lasting ? forever : 0};
  std::shared_ptr<Draft> draft;
  bool is_open = false;
  const auto rendering = inodes.with(inode, [&](const Inode& it) {
    is_open = it.opens != 0;
    draft = it.draft.lock();
    entry.number = it.number;
    return it.rendering;
  });
  // Under one number only text that grows and files that are being written change.
  const bool is_fixed = rendering && rendering->growth_id == 0 && !draft && !is_open;
  entry.status_timeout = is_fixed ? forever : entry.name_timeout;
  struct stat& status = entry.status;
  status.st_ino = inode.st_ino;
  status.st_mode = inode.is_directory() ? S_IFDIR | 0755 : S_IFREG | 0644;
  status.st_nlink = 1;  // for a directory, tells `find` that its subdirectories are not counted
  status.st_uid = geteuid();
  status.st_gid = getegid();
  status.st_size = static_cast<off_t>(rendering ? rendering->size : draft ? draft->size() : 0);
  status.st_blocks = (status.st_size + 511) / 512;
  status.st_blksize = 1 << 17;
  const auto time = (rendering ? rendering->modified : inode.dir.status().modified).time_since_epoch();
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  status.st_atim = status.st_ctim =
      status.st_mtim = {seconds.count(), std::chrono::nanoseconds(time - seconds).count()};
  return entry;
}

Entry Filesystem::attributes(std::uint64_t number, bool reading) {
  const InodePtr inode = inodes.at(number);
  // A reader that has caught up gets to see an end, or `cat` would chase a quick writer for ever.
  const auto due = inodes.with(*inode, [&](const Inode& it) {
    const bool rested = !reading || Inode::Clock::now() - it.refreshed > std::chrono::milliseconds(100);
    return it.rendering && it.rendering->growth_id != 0 && it.opens != 0 && rested ? it.rendering : nullptr;
  });
  try {
    if (due) grow(*inode, renderer_.render(inode->dir, inode->form, due));
  } catch (const Error&) {
    // Its node is gone. As on a disk, the open file keeps what it had.
  }
  return entry_for(*inode);
}

std::vector<Listed> Filesystem::list(std::uint64_t number, pid_t caller) {
  hide_sidecar(number, 0);
  const InodePtr inode = inodes.at(number);
  std::vector<Listed> listed = {{".", true, inode->st_ino}, {"..", true, inode->st_ino}};
  const pid_t remover = inodes.with(*inode, [](Inode& it) { return std::exchange(it.sidecar_removed_by, 0); });
  if (caller != 0 && caller == remover && inode->dir.is_empty()) return listed;
  for (const DirEntry& child : inode->dir.list()) {
    listed.push_back({listed_name(child), child.is_directory(), st_ino_of(child.id, {})});
    if (!options.list_forms) continue;
    for (std::string& name : form_names(child.name, child.kind)) {
      const auto form = find_form(inode->dir, name);
      if (form && form->role == Form::Role::other)
        listed.push_back({std::move(name), false, st_ino_of(child.id, *form)});
    }
  }
  listed.push_back({std::string(sidecar_name), false, inode->st_ino + static_cast<std::uint64_t>(Form::Role::sidecar)});
  return listed;
}

struct statvfs Filesystem::usage() const {
  // The store lives in memory, so that is what is used and what is free.
  const Footprint used = observe(inodes.at(InodeTable::root)->dir);
  struct statvfs usage {};
  usage.f_bsize = usage.f_frsize = block_size;
  usage.f_bavail = usage.f_bfree = usage.f_favail = usage.f_ffree =
      options.frozen ? 0 : memory_available() / block_size;
  usage.f_blocks = usage.f_bfree + used.bytes / block_size + 1;
  usage.f_files = usage.f_ffree + used.nodes;
  usage.f_namemax = limits::name_bytes + npy_suffix.size();
  return usage;
}

std::unique_ptr<OpenFile> Filesystem::open(std::uint64_t number, bool with_content) {
  auto file = std::make_unique<OpenFile>(OpenFile{inodes.at(number)});
  const auto rendering = inodes.with(*file->inode, [&](const Inode& it) {
    file->content = it.content.lock();
    return it.rendering;
  });
  if (with_content && !rendering) fail(static_cast<std::errc>(ESTALE), "it must be looked up again");
  if (with_content && rendering->growth_id == 0 && !file->content) {
    file->content = rendering->open();
    if (file->content->size() != rendering->size) fail(Errc::damaged, "a file has changed on disk since it was opened");
  }
  inodes.with(*file->inode, [&](Inode& it) {
    if (file->content) it.content = file->content;
    file->may_cache = it.opens++ == 0 || !rendering || rendering->growth_id == 0 || options.frozen;
  });
  return file;
}

std::string_view Filesystem::read(const OpenFile& file, std::uint64_t offset, std::size_t size, std::string& scratch) {
  if (file.draft) return scratch = file.draft->read(offset, size);
  const auto rendering = inodes.with(*file.inode, [](const Inode& it) { return it.rendering; });
  if (options.writable && offset + size >= rendering->size) updater.note_read(*rendering);
  if (file.content) return file.content->read(offset, size, scratch);
  const ContentPtr text = rendering->open();
  const std::string_view bytes = text->read(offset, size, scratch);
  return bytes.data() == scratch.data() ? bytes : scratch = bytes;
}

void Filesystem::close(const OpenFile& file) {
  inodes.with(*file.inode, [](Inode& it) {
    --it.opens;
    it.used = Inode::Clock::now();
  });
}

Bytes Filesystem::bytes_of(const Dir& dir, const Form& form) {
  StringSink sink;
  renderer_.render(dir, form, nullptr)->open()->write_to(sink);
  return Bytes::adopt(std::move(sink.text));
}

std::vector<std::pair<std::string, std::string>> Filesystem::xattrs(std::uint64_t number) const {
  const InodePtr inode = inodes.at(number);
  std::vector<std::pair<std::string, std::string>> all;
  const Status status = inode->dir.status(inode->form.node);
  if (inode->form.role == Form::Role::sidecar || status.kind != inode->form.kind || status.kind == Kind::none)
    return all;
  all.emplace_back("user.datafs.type", status.kind == Kind::value ? to_string(status.dtype) : to_string(status.kind));
  if (status.kind == Kind::value) all.emplace_back("user.datafs.shape", to_json(status.shape));
  const Meta meta = inode->dir.meta(inode->form.node);
  for (const auto& [key, value] : meta.items()) {
    // The kernel allows no other names. They are still in the sidecar.
    if (!key.empty() && key.size() <= 250 && key.find('\0') == std::string::npos)
      all.emplace_back("user." + key, to_json_or_text(value));
  }
  return all;
}

}  // namespace datafs::detail
