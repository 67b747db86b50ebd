/* The loops of languages.cpp, in C. */
#include <datafs/datafs.h>
#include <stdio.h>

enum { WIDTH = 16 };

void c_appends(datafs_dir* dir, int64_t rows) {
  datafs_series* series[WIDTH];
  char name[32];
  for (int c = 0; c < WIDTH; ++c) {
    snprintf(name, sizeof name, "step/%d", c);
    series[c] = datafs_series_open(dir, name, DATAFS_FLOAT64, 0, NULL);
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int c = 0; c < WIDTH; ++c) datafs_series_append_f64(series[c], (double)(row + c) * 0.37);
  }
  for (int c = 0; c < WIDTH; ++c) datafs_free(series[c]);
}

void c_rows(datafs_dir* dir, int64_t rows) {
  datafs_log* log = datafs_log_open(dir, "", "block/step");
  datafs_stat* stats[WIDTH];
  char name[32];
  for (int c = 0; c < WIDTH; ++c) {
    snprintf(name, sizeof name, "%d", c);
    stats[c] = datafs_stat_open(log, name, DATAFS_FLOAT64, NULL);
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int c = 0; c < WIDTH; ++c) datafs_stat_set_f64(stats[c], (double)(row + c) * 0.37);
    datafs_log_end(log, "step");
  }
  for (int c = 0; c < WIDTH; ++c) datafs_free(stats[c]);
  datafs_free(log);
}
