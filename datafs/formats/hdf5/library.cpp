#include "datafs/formats/hdf5/library.hpp"

#include "datafs/base/error.hpp"
#include "datafs/base/fork.hpp"
#include "datafs/base/strings.hpp"

namespace datafs::detail::hdf5 {
namespace {

thread_local constinit unsigned open_sessions = 0;

ForkSafeMutex& library_mutex() {
  static auto* const mutex = new ForkSafeMutex;
  return *mutex;
}

}  // namespace

Session::Session() {
  if (open_sessions++ == 0) library_mutex().lock();
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Session::~Session() {
  H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_);
  if (--open_sessions == 0) library_mutex().unlock();
}

void fail_call() {
  std::string cause = "it fails";
  const auto take_deepest = [](unsigned depth, const H5E_error2_t* error, void* out) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(out) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_deepest, &cause);
  fail(Errc::damaged, "libhdf5 says: {}", abridged(cause, 300));
}

Handle file_access() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_file_locking(access, false, true));
  return access;
}

}  // namespace datafs::detail::hdf5
