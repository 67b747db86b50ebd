#include "fuse/writes.hpp"

#include <fcntl.h>
#include <sys/xattr.h>

#include <cstdio>

#include "datafs/base/text.hpp"
#include "datafs/io/text.hpp"
#include "datafs/live/draft.hpp"
#include "datafs/live/held_writes.hpp"
#include "datafs/live/inspect.hpp"
#include "datafs/live/log_table.hpp"
#include "fuse/caller.hpp"
#include "fuse/reply.hpp"

namespace datafs::detail {
namespace {

std::shared_ptr<Draft> new_draft(Served& it, const Dir& dir, const std::string& name, fuse_file_info& info,
                                 const ContentPtr& start) {
  auto draft = std::make_shared<Draft>(it.files.updater, dir, name, info.flags, start);
  it.files.add_draft(draft);
  info.direct_io = 1;  // keeps the draft out of the page cache, which readers of the old bytes share
  info.keep_cache = 0;
  return draft;
}

Form existing(Served& it, const Dir& dir, const char* name) {
  const auto form = it.files.updater.find(dir, name);
  if (!form) fail(std::errc::no_such_file_or_directory, "there is no '{}'", name);
  return *form;
}

[[noreturn]] void refuse_form(std::string_view action, const Dir& dir, const char* name) {
  throw Error(make_error_code(std::errc::operation_not_permitted), std::string(action), (dir.path() / name).string(),
              "it is only a form; use the directory or the .npy. To replace what it holds, use cp, since mv from "
              "another file system removes it first");
}

// `sed -i.bak` and editors rename a file to keep a backup, and then write its name again. The backup is a copy here, so
// that the program keeps its table.
void back_up(Served& it, const Dir& from, const char* name, const Form& source, const Dir& to, const char* new_name) {
  const Form backup = it.files.updater.target(to, new_name);
  const bool is_text = source.role == Form::Role::other && source.format->text;
  const bool is_backup = from == to && std::string_view(new_name).starts_with(name) &&
                         backup.role == Form::Role::layout && backup.kind == Kind::file;
  if (!is_text || !is_backup) refuse_form("rename", from, name);
  it.files.updater.write(to, backup, it.files.bytes_of(from, source));
}

void make_directory(Served& it, fuse_req_t request, fuse_ino_t parent, const char* name, mode_t /*mode*/) {
  const Dir dir = it.files.inodes.at(parent)->dir;
  refuse_if_held(dir, name);
  if (!dir.create_directory(name)) fail(std::errc::file_exists, "'{}' exists", name);
  it.files.updater.arrived(dir, name);
  const Entry entry = it.files.lookup(parent, name).value();
  it.files.hide_sidecar(entry.number, fuse_req_ctx(request)->pid);
  reply_entry(request, entry);
}

void remove_name(Served& it, fuse_req_t request, fuse_ino_t parent, const char* name) {
  const Dir dir = it.files.inodes.at(parent)->dir;
  const Form form = existing(it, dir, name);
  if (form.role == Form::Role::other) refuse_form("remove", dir, name);
  if (form.role == Form::Role::sidecar) {
    it.files.remove_sidecar(parent, fuse_req_ctx(request)->pid);  // `rm -r` and tar expect it to go
  } else {
    refuse_if_held(dir, form.node);
    dir.remove(form.node);
    for (const auto& draft : it.files.drafts()) draft->moved(dir, name, nullptr, "");
  }
  fuse_reply_err(request, 0);
}

void rename_name(Served& it, fuse_req_t request, fuse_ino_t parent, const char* name, fuse_ino_t new_parent,
                 const char* new_name, unsigned flags) {
  if ((flags & ~static_cast<unsigned>(RENAME_NOREPLACE)) != 0)
    fail(std::errc::invalid_argument, "names cannot be exchanged");
  const Dir from = it.files.inodes.at(parent)->dir;
  const Dir to = it.files.inodes.at(new_parent)->dir;
  const Form source = existing(it, from, name);
  refuse_if_held(from, source.node);
  refuse_if_held(to, it.files.updater.find(to, new_name).value_or(Form{.node = new_name}).node);
  if (source.role != Form::Role::layout) {
    back_up(it, from, name, source, to, new_name);
  } else if (source.kind == Kind::directory) {
    from.rename(source.node, to.path() / new_name);
    it.files.updater.arrived(to, new_name);
  } else {
    it.files.updater.move(from, source, to, new_name);
    for (const auto& draft : it.files.drafts()) draft->moved(from, name, &to, new_name);
  }
  fuse_reply_err(request, 0);
}

void create(Served& it, fuse_req_t request, fuse_ino_t parent, const char* name, mode_t /*mode*/,
            fuse_file_info* info) {
  const Dir dir = it.files.inodes.at(parent)->dir;
  if (name == sidecar_name) info->flags |= O_TRUNC;
  const auto draft = new_draft(it, dir, name, *info, nullptr);
  const Form form = it.files.updater.target(dir, name);
  if (form.role == Form::Role::sidecar) it.files.hide_sidecar(parent, 0);
  const Entry entry = it.files.created(parent, name, form, draft);
  auto file = it.files.open(entry.number, false);
  file->draft = draft;
  info->fh = it.hold(std::move(file));
  const fuse_entry_param parameters = to_fuse(entry);
  if (fuse_reply_create(request, &parameters, info) == 0) return;
  it.files.close(*it.held<OpenFile>(info->fh, true));
  it.files.inodes.forget(entry.number, 1);
}

void write(Served& it, fuse_req_t request, fuse_ino_t /*number*/, const char* bytes, std::size_t size, off_t offset,
           fuse_file_info* info) {
  it.held<OpenFile>(info->fh)->draft->write(static_cast<std::uint64_t>(offset), {bytes, size}, info->lock_owner);
  fuse_reply_write(request, size);
}

// The kernel drops an error from `release`, so drafts are applied here.
void flush(Served& it, fuse_req_t request, fuse_ino_t /*number*/, fuse_file_info* info) {
  if (const auto draft = it.held<OpenFile>(info->fh)->draft)
    draft->close(info->lock_owner, [&] { return is_being_killed(fuse_req_ctx(request)->pid); });
  fuse_reply_err(request, 0);
}

void sync_file(Served& it, fuse_req_t request, fuse_ino_t /*number*/, int /*data_only*/, fuse_file_info* info) {
  if (const auto draft = it.held<OpenFile>(info->fh)->draft) draft->flush();
  fuse_reply_err(request, 0);
}

// A new .npy has no node to take times and metadata until its draft is applied.
const Inode& with_node(Served& it, const InodePtr& inode) {
  const auto draft = it.files.inodes.with(*inode, [](const Inode& held) { return held.draft.lock(); });
  if (draft && draft->size() != 0 && inode->form.kind == Kind::value) draft->flush();
  return *inode;
}

// Owners and modes are not kept. Changing them succeeds, as it does on other file systems without them.
void setattr(Served& it, fuse_req_t request, fuse_ino_t number, struct stat* wanted, int which, fuse_file_info* info) {
  const InodePtr inode = it.files.inodes.at(number);
  const auto draft = info != nullptr && !inode->is_directory() ? it.held<OpenFile>(info->fh)->draft : nullptr;
  if ((which & FUSE_SET_ATTR_SIZE) != 0) {
    const auto size = static_cast<std::size_t>(wanted->st_size);
    if (!draft && inode->form.kind != Kind::file)
      fail(std::errc::invalid_argument, "only a plain file can be cut without writing to it");
    if (draft) {
      draft->resize(size);
    } else {
      std::string bytes = inode->dir.read_file(inode->form.node);
      bytes.resize(size);
      it.files.updater.write(inode->dir, inode->form, Bytes::adopt(std::move(bytes)));
    }
  } else if ((which & FUSE_SET_ATTR_MTIME) != 0 && inode->form.role == Form::Role::layout &&
             with_node(it, inode).dir.exists(inode->form.node)) {
    const Time time(std::chrono::seconds(wanted->st_mtim.tv_sec) + std::chrono::nanoseconds(wanted->st_mtim.tv_nsec));
    inode->dir.last_write_time(inode->form.node,
                               (which & FUSE_SET_ATTR_MTIME_NOW) != 0 ? std::chrono::system_clock::now() : time);
  }
  Entry entry = it.files.entry_for(*inode);
  if (draft) entry.status.st_size = static_cast<off_t>(draft->size());
  fuse_reply_attr(request, &entry.status, 0);
}

std::string meta_key(std::string_view attribute) {
  if (!attribute.starts_with("user.")) fail(std::errc::operation_not_supported, "only user.* attributes are kept");
  return std::string(attribute.substr(5));
}

// These follow from the content. Tools that copy every attribute set and remove them too, which is ignored.
bool is_derived(std::string_view key) { return key == "datafs.type" || key == "datafs.shape"; }

// The same goes for a log's own metadata, of which a copy may be out of date.
bool is_ignored(const Inode& inode, std::string_view key) {
  return is_derived(key) || (key == log_key && inode.is_directory() && holds_nested_log(inode.dir));
}

void set_xattr(Served& it, fuse_req_t request, fuse_ino_t number, const char* name, const char* value, std::size_t size,
               int flags) {
  const std::string key = meta_key(name);
  const InodePtr inode = it.files.inodes.at(number);
  const bool exists = flags != 0 && (is_derived(key) || with_node(it, inode).dir.meta(inode->form.node).contains(key));
  int error = 0;
  if ((flags & XATTR_CREATE) != 0 && exists) error = EEXIST;
  if ((flags & XATTR_REPLACE) != 0 && !exists) error = ENODATA;
  if (error == 0 && !is_ignored(*inode, key)) {
    refuse_if_held(inode->dir, inode->form.node);
    with_node(it, inode).dir.set_meta(inode->form.node, key, parse_json_or_text({value, size}));
  }
  fuse_reply_err(request, error);
}

void remove_xattr(Served& it, fuse_req_t request, fuse_ino_t number, const char* name) {
  const InodePtr inode = it.files.inodes.at(number);
  const std::string key = meta_key(name);
  if (!is_ignored(*inode, key)) refuse_if_held(inode->dir, inode->form.node);
  fuse_reply_err(request, is_ignored(*inode, key) || inode->dir.remove_meta(inode->form.node, key) ? 0 : ENODATA);
}

}  // namespace

std::shared_ptr<Draft> start_draft(Served& it, Inode& inode, fuse_file_info& info) {
  const auto [name, rendering] =
      it.files.inodes.with(inode, [](const Inode& held) { return std::pair(held.name, held.rendering); });
  if (inode.form.kind == Kind::none) fail(std::errc::permission_denied, "{} can only be read", name);
  const bool keeps = (info.flags & (O_TRUNC | O_APPEND)) == 0 && rendering;
  if (keeps) it.files.updater.note_read(*rendering);
  return new_draft(it, inode.dir, name, info, keeps ? rendering->open() : nullptr);
}

void add_write_operations(fuse_lowlevel_ops& operations, const MountOptions& options) {
  operations.mkdir = guarded<make_directory>;
  operations.rmdir = guarded<remove_name>;
  operations.unlink = guarded<remove_name>;
  operations.rename = guarded<rename_name>;
  operations.create = guarded<create>;
  operations.write = guarded<write>;
  operations.flush = guarded<flush>;
  operations.fsync = guarded<sync_file>;
  operations.setattr = guarded<setattr>;
  if (options.xattrs) {
    operations.setxattr = guarded<set_xattr>;
    operations.removexattr = guarded<remove_xattr>;
  }
}

}  // namespace datafs::detail
