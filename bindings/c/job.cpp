// `Job`, apart from its communicator.
#include "bindings/c/files.hpp"
#include "bindings/c/tensor.hpp"
#include "datafs/c.hpp"

using namespace datafs;
using namespace datafs::c;

// NOLINTNEXTLINE(readability-identifier-naming)
struct datafs_job : Holder<datafs_job, std::shared_ptr<Job>> {
  using Holder::Holder;
  static constexpr char type_name[] = "datafs_job";
};

namespace {

// A negative int that a caller has converted arrives as a huge number.
Shape block_extents(int rank, const size_t* extents, const char* name) {
  if (rank > 0) given(extents, name);
  Shape checked = checked_shape(rank, extents);
  if (std::ranges::any_of(checked, [](size_t extent) { return std::cmp_greater(extent, PTRDIFF_MAX); }))
    fail(std::errc::invalid_argument, "{} has a negative number", name);
  return checked;
}

Shape ghosts_of(int rank, const size_t* ghosts) {
  return ghosts == nullptr ? Shape() : block_extents(rank, ghosts, "the list of ghosts");
}

}  // namespace

datafs_job* datafs::open_c_job(const datafs_dir* dir, const char* folder, const datafs_autosave_options* options,
                               const JobMaker& make) {
  return handle_of<datafs_job>(
      [&] { return make(use(dir), given(folder, "the folder"), autosave_options_of(options_of(options))); },
      "datafs_job_open");
}

int datafs_job_resumed(const datafs_job* job) {
  return result_or(-1, [&] { return use(job)->resumed(); });
}

int datafs_job_place(datafs_job* job, const char* path, int rank, const size_t* shape, const size_t* offset,
                     const size_t* ghosts, const size_t* ghosts_after) {
  return code_of([&] {
    use(job)->place(given(path, "the path"), {.shape = block_extents(rank, shape, "the shape"),
                                              .offset = block_extents(rank, offset, "the offset"),
                                              .ghosts = ghosts_of(rank, ghosts),
                                              .ghosts_after = ghosts_of(rank, ghosts_after)});
  });
}

datafs_array* datafs_job_read_block(const datafs_job* job, const char* path, int rank, const size_t* offset,
                                    const size_t* count) {
  return handle_of<datafs_array>([&] {
    return use(job)->read_block(given(path, "the path"), block_extents(rank, offset, "the offset"),
                                block_extents(rank, count, "the count"));
  });
}

int datafs_job_get_block(const datafs_job* job, const char* path, int offsets, const size_t* offset, int dtype,
                         int rank, const size_t* shape, void* data) {
  return code_of([&] {
    if (dtype == DATAFS_STRING) fail(Errc::wrong_type, "strings come from datafs_job_read_block");
    const Shape start = block_extents(offsets, offset, "the offset");
    const Shape room = checked_shape(rank, shape);
    if (offsets > rank) fail(Errc::wrong_shape, "there are {} offsets for {} dimensions", offsets, rank);
    const Array block = use(job)->read_block(given(path, "the path"), start, Shape(room.end() - offsets, room.end()));
    copy_numbers(block, path, checked_dtype(dtype), room, data);
  });
}

datafs_dir* datafs_job_saved(const datafs_job* job) {
  return handle_of<datafs_dir>([&] { return Dir(use(job)->saved()); });
}

int datafs_job_flush(datafs_job* job) {
  return code_of([&] { use(job)->flush(); });
}

int datafs_job_checkpoint(datafs_job* job) {
  return code_of([&] { use(job)->checkpoint(); });
}

int datafs_job_steer(datafs_job* job, datafs_array** paths) {
  return code_of([&] {
    if (paths != nullptr) *paths = nullptr;
    std::vector<std::string> changed;
    for (const Path& path : use(job)->steer()) changed.push_back(path.string());
    if (paths != nullptr) *paths = new datafs_array{Array(changed)};
  });
}

int datafs_job_close(datafs_job* job) {
  return code_of([&] { use(job)->close(); });
}

int datafs_job_fail(datafs_job* job, const char* message) {
  return code_of([&] { use(job)->fail(given(message, "the message")); });
}

int datafs_job_interrupt(datafs_job* job, const char* message) {
  return code_of([&] { use(job)->interrupt(given(message, "the message")); });
}
