/* The C interface as the manual shows it, with the numbers that binaries depend on. Frozen. */
#include <datafs/datafs.h>
#include <stdio.h>

int main(void) {
  datafs_dir* store = datafs_store_new();
  const datafs_autosave_options saving = {.size = sizeof saving, .if_exists = DATAFS_REPLACE};
  datafs_autosave* autosave = datafs_autosave_open(store, "c.zip", &saving);
  datafs_log* log = datafs_log_open(store, "log", "block/sweep");
  const size_t cell[] = {2};
  const datafs_stat_options options = {.size = sizeof options, .reducers = "block=max", .cell = cell, .rank = 1};
  datafs_stat* position = datafs_stat_open(log, "pos", DATAFS_INT32, &options);
  for (int32_t sweep = 0; sweep < 3; ++sweep) {
    const int32_t now[] = {sweep, -sweep};
    datafs_stat_set(position, DATAFS_INT32, 1, cell, now);
    if (sweep != 1) datafs_log_set_text(log, "phase", "warm");
    datafs_log_end(log, "sweep");
  }
  datafs_log_end(log, "block");
  datafs_set_i64(store, "n", 3);
  printf("%d\n", datafs_set_f64(store, "n", 0.5));
  printf("%d\n", datafs_autosave_close(autosave));
  printf("%d %d %d %d\n", DATAFS_BOOL, DATAFS_STRING, DATAFS_TOO_LARGE, DATAFS_FROM_CHECKPOINT);
  printf("%zu %zu %zu %zu\n", offsetof(datafs_stat_options, is_x), offsetof(datafs_log_options, keep_open_only),
         offsetof(datafs_autosave_options, flush_on_signal), offsetof(datafs_mount_options, allow_other));
  datafs_free(position);
  datafs_free(log);
  datafs_free(autosave);
  datafs_free(store);
  return 0;
}
