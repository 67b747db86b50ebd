/* Every call of a job. It is run twice, on different numbers of ranks. */
#undef NDEBUG
#include <assert.h>
#include <datafs/mpi.h>
#include <string.h>

int main(void) {
  datafs_dir* store = datafs_store_new();
  assert(!datafs_job_open(store, "out", MPI_COMM_WORLD, NULL) && strstr(datafs_error(), "MPI_Init"));
  int rank = 0;
  int ranks = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const datafs_autosave_options options = {.size = sizeof options, .if_exists = DATAFS_FROM_CHECKPOINT};
  datafs_job* job = datafs_job_open(store, "out", MPI_COMM_WORLD, &options);

  const size_t whole = 6;
  const size_t count = whole / (size_t)ranks;
  const size_t offset = count * (size_t)rank;
  double u[7] = {-1}; /* a ghost, and then the block */
  for (size_t i = 0; i < count; ++i) u[1 + i] = (double)(offset + i);
  if (datafs_job_resumed(job)) {
    assert(datafs_job_get_block(job, "u", 1, &offset, DATAFS_FLOAT64, 1, &count, u + 1) == 0);
    datafs_array* block = datafs_job_read_block(job, "u", 1, &offset, &count);
    assert(memcmp(datafs_array_data(block, DATAFS_FLOAT64), u + 1, count * sizeof *u) == 0);
    assert(!datafs_job_read_block(job, "u", 1, &whole, &count));
    assert(datafs_array_size(datafs_read(datafs_job_saved(job), "u")) == whole);
  }
  for (size_t i = 0; i < count; ++i) u[1 + i] += 10;

  const size_t held = count + 1;
  const size_t one = 1;
  const size_t none = 0;
  assert(datafs_set(store, "u", DATAFS_FLOAT64, 1, &held, u) == 0);
  assert(datafs_job_place(job, "u", 1, &whole, NULL, NULL, NULL) != 0 && strstr(datafs_error(), "offset is NULL"));
  assert(datafs_job_place(job, "u", 1, &whole, &offset, &one, &none) == 0);
  datafs_array* paths = NULL;
  assert(datafs_job_steer(job, &paths) == 0 && paths && datafs_array_size(paths) == 0);
  assert(datafs_job_flush(job) == 0 && datafs_job_checkpoint(job) == 0 && datafs_job_close(job) == 0);
  datafs_free(job);

  job = datafs_job_open(datafs_store_new(), "failed", MPI_COMM_WORLD, &options);
  if (rank == 1) {
    assert(datafs_job_fail(job, "no luck") == 0);
  } else {
    assert(datafs_job_checkpoint(job) != 0 && strstr(datafs_error(), "no luck"));
    assert(datafs_job_interrupt(job, "because of another") == 0);
  }
  MPI_Finalize();
  return 0;
}
