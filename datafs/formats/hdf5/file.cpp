#include "datafs/formats/hdf5/file.hpp"

#include <sys/stat.h>

#include "datafs/formats/hdf5/module.hpp"

namespace datafs::detail::hdf5 {
namespace {

// Lets the library use bytes where they are, which it would otherwise copy twice.
void lend_image(hid_t access, std::string_view bytes) {
  H5FD_file_image_callbacks_t callbacks = {
      .image_malloc = [](std::size_t, H5FD_file_image_op_t, void* image) { return image; },
      .image_memcpy = [](void* to, const void*, std::size_t, H5FD_file_image_op_t, void*) { return to; },
      .image_realloc = [](void*, std::size_t, H5FD_file_image_op_t, void*) -> void* { return nullptr; },
      .image_free = [](void*, H5FD_file_image_op_t, void*) -> herr_t { return 0; },
      .udata_copy = [](void* image) { return image; },
      .udata_free = [](void*) -> herr_t { return 0; },
      .udata = const_cast<char*>(bytes.data())};
  checked(H5Pset_fapl_core(access, bytes.size(), false));
  checked(H5Pset_file_image_callbacks(access, &callbacks));
  checked(H5Pset_file_image(access, callbacks.udata, bytes.size()));
}

// A writer sets a flag in the superblock until it closes the file, and a second one if it allows for readers (SWMR).
// Asking for the writer's lock would turn away a job that opens the file in that moment.
bool has_plain_writer(const InputFile& input) {
  constexpr std::size_t start_size = 24, version_at = 8, flags_at = 11, flags_before_version_2 = 20;
  constexpr std::uint64_t least_user_block = 512;
  for (std::uint64_t at = 0; at + start_size <= input.size(); at = std::max(2 * at, least_user_block)) {
    const std::string start = input.read(at, start_size);
    if (start.starts_with(signature)) return start[start[version_at] < 2 ? flags_before_version_2 : flags_at] == 1;
  }
  return false;
}

bool is_refused_for_its_writer(const Error& error) {
  return error.reason().find("already open for") != std::string::npos;
}

}  // namespace

Address address_of(hid_t object) {
  Address address = 0;
  checked(H5Rcreate(&address, object, ".", H5R_OBJECT, H5I_INVALID_HID));
  return address;
}

OpenedFile::OpenedFile(InputFile input) : input(std::move(input)), path_(this->input.disk_path()) {
  if (path_) {
    path_ = std::filesystem::absolute(*path_);
    stamp_ = stamp();
  }
  this->input.read(0, 0);  // holds on to this version of it
  const Handle file = open_first();
  if (has_plain_writer(this->input)) {
    this->input.warn(fmt::format(
        "{}: a program is writing it, or ended without closing it, so what that has not flushed is missing or wrong",
        this->input.name()));
  }
  root = address_of(Handle(H5Gopen2(file, "/", H5P_DEFAULT)));
}

Handle OpenedFile::open_first() try {
  try {
    return open_file();
  } catch (const Error& error) {
    // Only a file whose writer allows for readers opens in this way, and in no other.
    if (!path_ || !is_refused_for_its_writer(error)) throw;
    flags_ |= H5F_ACC_SWMR_READ;
    return open_file();
  }
} catch (const Error& error) {
  if (!is_refused_for_its_writer(error)) throw;
  fail(Errc::damaged,
       "a program is writing it, or ended without closing it; if that program has ended, run h5clear -s on the file");
}

OpenedFile::Stamp OpenedFile::stamp() const {
  struct stat status {};
  if (stat(path_->c_str(), &status) != 0) fail_errno();
  return {status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

void OpenedFile::check_unchanged() const {
  const bool may_grow = (flags_ & H5F_ACC_SWMR_READ) != 0;
  if (path_ && (may_grow ? std::get<0>(stamp()) != std::get<0>(stamp_) : stamp() != stamp_))
    fail(Errc::damaged, "the file has changed since it was opened; open it again");
}

Handle OpenedFile::open_file() const {
  const Handle access = file_access();
  if (!path_) lend_image(access, input.bytes());
  // The library wants a name for an image, and one that no file has.
  const char* const name = path_ ? path_->c_str() : "/dev/null/image";
  try {
    return Handle(H5Fopen(name, flags_, access));
  } catch (const Error& error) {
    // This process has it open already, as through h5py, and the library shares it only on the same terms.
    if (error.reason().find("locking") == std::string::npos) throw;
    return Handle(H5Fopen(name, flags_, H5P_DEFAULT));
  }
}

Handle OpenedFile::open(Address address) const {
  check_unchanged();
  return Handle(H5Rdereference2(open_file(), H5P_DEFAULT, H5R_OBJECT, &address));
}

}  // namespace datafs::detail::hdf5
