/* Four particles jiggle in a harmonic trap, as in trap.cpp.
 *
 *   cc -O2 trap.c $(pkg-config --cflags --libs datafs) -lm
 *   ./a.out FILE BLOCKS [FOLDER]
 */
#include <datafs/datafs.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int failed) {
  if (!failed) return;
  fprintf(stderr, "%s\n", datafs_error());
  exit(1);
}

static void* checked(void* handle) {
  check(handle == NULL);
  return handle;
}

int main(int argc, char** argv) {
  if (argc < 3) {
    fputs("usage: trap FILE BLOCKS [FOLDER]\n", stderr);
    return 1;
  }
  const size_t shape[] = {4, 2};
  double pos[8] = {0};
  int64_t seed = 1;
  datafs_dir* store = checked(datafs_store_new());
  const datafs_autosave_options resuming = {.size = sizeof resuming, .if_exists = DATAFS_FROM_CHECKPOINT};
  datafs_autosave* autosave = checked(datafs_autosave_open(store, argv[1], &resuming));
  if (datafs_autosave_resumed(autosave) == 1) {
    check(datafs_get(store, "state/pos", DATAFS_FLOAT64, 2, shape, pos));
    check(datafs_get_i64(store, "state/seed", &seed));
  } else {
    check(datafs_set_f64(store, "params/T", 2.0));
  }
  const datafs_mount_options steerable = {.size = sizeof steerable, .writable = 1};
  datafs_mount* mount = argc > 3 ? checked(datafs_mount_open(store, argv[3], &steerable)) : NULL;

  datafs_log* log = checked(datafs_log_open(store, "log", "block/step"));
  const datafs_stat_options in_ev = {.size = sizeof in_ev, .unit = "eV"};
  const datafs_stat_options tensor = {.size = sizeof tensor, .rank = 2, .cell = shape};
  datafs_stat* energy = checked(datafs_stat_open(log, "E", DATAFS_FLOAT64, &in_ev));
  datafs_stat* positions = checked(datafs_stat_open(log, "pos", DATAFS_FLOAT64, &tensor));
  datafs_stat* side = checked(datafs_stat_open(log, "side", DATAFS_STRING, NULL));
  datafs_stat* escaped = checked(datafs_stat_open(log, "escaped", DATAFS_INT64, NULL));

  int64_t block = 0;
  for (check(datafs_log_counter(log, "block", &block)); block < atoll(argv[2]); ++block) {
    double temperature = 0;
    check(datafs_get_f64(store, "params/T", &temperature));
    const double kick = sqrt(2.28 * temperature);
    for (int step = 0; step < 100; ++step) {
      double sum = 0;
      for (int i = 0; i < 8; ++i) {
        seed = seed * 48271 % 2147483647;
        pos[i] = 0.9 * pos[i] + kick * ((double)seed / 2147483647 - 0.5);
        sum += pos[i] * pos[i];
      }
      check(datafs_stat_set_f64(energy, sum / 2));
      check(datafs_stat_set(positions, DATAFS_FLOAT64, 2, shape, pos));
      check(datafs_stat_set_text(side, pos[0] < 0 ? "left" : "right"));
      if (fabs(pos[0]) > 2) check(datafs_stat_set_i64(escaped, step)); /* missing in the other rows */
      check(datafs_log_end(log, "step"));
    }
    check(datafs_log_end(log, "block"));
    check(datafs_set(store, "state/pos", DATAFS_FLOAT64, 2, shape, pos));
    check(datafs_set_i64(store, "state/seed", seed));
    check(datafs_autosave_checkpoint(autosave));
  }
  check(datafs_autosave_close(autosave));
  void* handles[] = {energy, positions, side, escaped, log, mount, autosave, store};
  for (size_t i = 0; i < sizeof handles / sizeof handles[0]; ++i) datafs_free(handles[i]);
  return 0;
}
