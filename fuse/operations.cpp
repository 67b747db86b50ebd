#include "fuse/operations.hpp"

#include <fcntl.h>

#include "datafs/live/draft.hpp"
#include "fuse/relay.hpp"
#include "fuse/reply.hpp"
#include "fuse/writes.hpp"

namespace datafs::detail {
namespace {

struct Listing {
  std::vector<Listed> names;
  bool was_read = false;
  std::mutex mutex;
};

void init(void* /*served*/, fuse_conn_info* connection) {
  // Bytes never change under one inode, so a new time is no reason to drop them from the cache.
  connection->want &=
      ~static_cast<unsigned>(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_READDIRPLUS_AUTO | FUSE_CAP_SPLICE_READ);
  connection->want |= connection->capable & (FUSE_CAP_ATOMIC_O_TRUNC | FUSE_CAP_PARALLEL_DIROPS);
  connection->max_write = Relay::most_bytes;  // which limits reads too
}

void lookup(Served& it, fuse_req_t request, fuse_ino_t parent, const char* name) {
  const auto entry = it.files.lookup(parent, name, fuse_req_ctx(request)->pid);
  if (entry) {
    reply_entry(request, *entry);
  } else {
    fuse_reply_err(request, ENOENT);
  }
}

void forget(Served& it, fuse_req_t request, fuse_ino_t number, std::uint64_t lookups) {
  it.files.inodes.forget(number, lookups);
  fuse_reply_none(request);
}

void getattr(Served& it, fuse_req_t request, fuse_ino_t number, fuse_file_info* info) {
  Entry entry = it.files.attributes(number, info != nullptr);
  const auto draft = info != nullptr && S_ISREG(entry.status.st_mode) ? it.held<OpenFile>(info->fh)->draft : nullptr;
  if (draft && !draft->is_appending()) entry.status.st_size = static_cast<off_t>(draft->size());
  fuse_reply_attr(request, &entry.status, entry.status_timeout);
}

void opendir(Served& it, fuse_req_t request, fuse_ino_t number, fuse_file_info* info) {
  auto listing = std::make_unique<Listing>();
  listing->names = it.files.list(number, fuse_req_ctx(request)->pid);
  info->fh = it.hold(std::move(listing));
  info->cache_readdir = info->keep_cache = it.files.options.frozen ? 1 : 0;
  if (fuse_reply_open(request, info) != 0) it.held<Listing>(info->fh, true);
}

// What a lookup of a listed name gives, for readdirplus. Without a number, the kernel looks it up when it needs to.
fuse_entry_param looked_up(Served& it, fuse_ino_t parent, const Listed& listed, const struct stat& plain) {
  try {
    const auto entry = listed.name.starts_with('.') || it.files.options.list_forms
                           ? std::nullopt
                           : it.files.lookup(parent, listed.name);
    if (entry) return to_fuse(*entry);
  } catch (const Error&) {
    // One unreadable file must not hide the others.
  }
  return {.attr = plain};
}

template <bool Plus>
void readdir(Served& it, fuse_req_t request, fuse_ino_t number, std::size_t size, off_t offset, fuse_file_info* info) {
  const auto listing = it.held<Listing>(info->fh);
  const std::lock_guard lock(listing->mutex);
  if (std::exchange(listing->was_read, true) && offset == 0)
    listing->names = it.files.list(number, fuse_req_ctx(request)->pid);  // `rewinddir`
  std::vector<char> buffer(size);
  std::size_t used = 0;
  for (auto i = static_cast<std::size_t>(offset); i < listing->names.size(); ++i) {
    const Listed& listed = listing->names[i];
    struct stat status {};
    status.st_ino = listed.st_ino;
    status.st_mode = listed.is_directory ? S_IFDIR : S_IFREG;
    const auto next = static_cast<off_t>(i + 1);
    const char* name = listed.name.c_str();
    const std::size_t needed = Plus ? fuse_add_direntry_plus(request, nullptr, 0, name, nullptr, 0)
                                    : fuse_add_direntry(request, nullptr, 0, name, nullptr, 0);
    if (used + needed > size) break;
    if constexpr (Plus) {
      const fuse_entry_param entry = looked_up(it, number, listed, status);
      fuse_add_direntry_plus(request, &buffer[used], needed, name, &entry, next);
    } else {
      fuse_add_direntry(request, &buffer[used], needed, name, &status, next);
    }
    used += needed;
  }
  fuse_reply_buf(request, buffer.data(), used);
}

void releasedir(Served& it, fuse_req_t request, fuse_ino_t /*number*/, fuse_file_info* info) {
  it.held<Listing>(info->fh, true);
  fuse_reply_err(request, 0);
}

void fsyncdir(Served& it, fuse_req_t request, fuse_ino_t number, int /*data_only*/, fuse_file_info* /*info*/) {
  if (number == InodeTable::root && it.files.options.on_sync) it.files.options.on_sync();
  fuse_reply_err(request, 0);
}

void open_file(Served& it, fuse_req_t request, fuse_ino_t number, fuse_file_info* info) {
  const bool writing = (info->flags & O_ACCMODE) != O_RDONLY;
  info->keep_cache = 1;
  const auto draft = writing ? start_draft(it, *it.files.inodes.at(number), *info) : nullptr;
  auto file = it.files.open(number, !writing);
  file->draft = draft;
  if (!file->may_cache) info->direct_io = 1;  // growing text, opened again through /proc
  info->fh = it.hold(std::move(file));
  if (fuse_reply_open(request, info) != 0) it.files.close(*it.held<OpenFile>(info->fh, true));
}

void read_file(Served& it, fuse_req_t request, fuse_ino_t /*number*/, std::size_t size, off_t offset,
               fuse_file_info* info) {
  std::string scratch;
  const auto file = it.held<OpenFile>(info->fh);
  const std::string_view bytes = it.files.read(*file, static_cast<std::uint64_t>(offset), size, scratch);
  fuse_reply_buf(request, bytes.data(), bytes.size());
}

void release_file(Served& it, fuse_req_t request, fuse_ino_t /*number*/, fuse_file_info* info) {
  const auto file = it.held<OpenFile>(info->fh, true);
  it.files.close(*file);
  if (file->draft) file->draft->release();
  fuse_reply_err(request, 0);
}

void statfs(Served& it, fuse_req_t request, fuse_ino_t /*number*/) {
  const struct statvfs usage = it.files.usage();
  fuse_reply_statfs(request, &usage);
}

void reply_xattr(fuse_req_t request, std::string_view bytes, std::size_t room) {
  if (room == 0) {
    fuse_reply_xattr(request, bytes.size());
  } else if (bytes.size() <= room) {
    fuse_reply_buf(request, bytes.data(), bytes.size());
  } else {
    fuse_reply_err(request, ERANGE);
  }
}

void getxattr(Served& it, fuse_req_t request, fuse_ino_t number, const char* name, std::size_t room) {
  if (std::string_view(name).starts_with("user.")) {
    for (const auto& [key, value] : it.files.xattrs(number)) {
      if (key == name) return reply_xattr(request, value, room);
    }
  }
  // For the others, "not supported" lets `ls -l` stop asking about each file.
  fuse_reply_err(request, std::string_view(name).starts_with("user.") ? ENODATA : EOPNOTSUPP);
}

void listxattr(Served& it, fuse_req_t request, fuse_ino_t number, std::size_t room) {
  std::string names;
  for (const auto& attribute : it.files.xattrs(number)) names.append(attribute.first).push_back('\0');
  reply_xattr(request, names, room);
}

}  // namespace

fuse_lowlevel_ops operations_for(const MountOptions& options) {
  fuse_lowlevel_ops operations{};
  operations.init = init;
  operations.lookup = guarded<lookup>;
  operations.forget = guarded<forget>;
  operations.getattr = guarded<getattr>;
  operations.opendir = guarded<opendir>;
  operations.readdir = guarded<readdir<false>>;
  if (options.frozen) operations.readdirplus = guarded<readdir<true>>;
  operations.releasedir = guarded<releasedir>;
  operations.fsyncdir = guarded<fsyncdir>;
  operations.open = guarded<open_file>;
  operations.read = guarded<read_file>;
  operations.release = guarded<release_file>;
  operations.statfs = guarded<statfs>;
  if (options.xattrs) {
    operations.getxattr = guarded<getxattr>;
    operations.listxattr = guarded<listxattr>;
  }
  if (options.writable) add_write_operations(operations, options);
  return operations;
}

}  // namespace datafs::detail
