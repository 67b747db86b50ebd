/* datafs for C99 and C++11. The names are those of the C++ library, and docs/c.md is the manual.
 *
 * A function that gives a handle or a pointer gives NULL on failure. A question gives 1, 0, or -1 on failure. Any other
 * function gives 0, or the code of its error. Nothing keeps a pointer that it is given.
 */
#ifndef DATAFS_DATAFS_H
#define DATAFS_DATAFS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming) */

/* Errors */

/** The codes that errno has no word for. All others are errno's, such as ENOENT. */
enum {
  DATAFS_WRONG_TYPE = 1001,
  DATAFS_WRONG_SHAPE,
  DATAFS_BAD_NAME,
  DATAFS_REMOVED,
  DATAFS_GUARDED,
  DATAFS_MALFORMED,
  DATAFS_DAMAGED,
  DATAFS_UNSUPPORTED,
  DATAFS_TOO_LARGE
};

/** The message of this thread's last failure, or "". */
const char* datafs_error(void);
/** Its code, or 0. */
int datafs_error_code(void);
/** Makes that this thread's last failure, and gives the code. It is for bindings on top of this one. */
int datafs_set_error(int code, const char* message);

/* Handles. Any thread may use one, and each keeps alive all that it needs. */

typedef struct datafs_dir datafs_dir;
typedef struct datafs_array datafs_array;
typedef struct datafs_series datafs_series;
typedef struct datafs_log datafs_log;
typedef struct datafs_stat datafs_stat;
typedef struct datafs_histogram datafs_histogram;
typedef struct datafs_autosave datafs_autosave;
typedef struct datafs_mount datafs_mount;

/** Frees a handle of any kind, in any order, and does nothing with NULL. It closes an autosave or a mount. */
void datafs_free(void* handle);

/* Values. A tensor is given as `dtype, rank, shape, data`: row-major elements, and for a scalar rank 0 and no shape.
 * A bool is one byte, a complex number is two floats, and a string is a `const char*`.
 */

enum {
  DATAFS_BOOL = 1,
  DATAFS_INT8,
  DATAFS_INT16,
  DATAFS_INT32,
  DATAFS_INT64,
  DATAFS_UINT8,
  DATAFS_UINT16,
  DATAFS_UINT32,
  DATAFS_UINT64,
  DATAFS_FLOAT32,
  DATAFS_FLOAT64,
  DATAFS_COMPLEX64,
  DATAFS_COMPLEX128,
  DATAFS_STRING
};

/** The root of a new, empty tree. */
datafs_dir* datafs_store_new(void);
/** The directory at `path`, made with its parents if need be. */
datafs_dir* datafs_dir_open(const datafs_dir* dir, const char* path);

/** Makes the value, or replaces its elements and shape. It keeps its type, and refuses what does not fit that. */
int datafs_set(const datafs_dir* dir, const char* path, int dtype, int rank, const size_t* shape, const void* data);
int datafs_set_f64(const datafs_dir* dir, const char* path, double x);
int datafs_set_i64(const datafs_dir* dir, const char* path, int64_t x);
int datafs_set_text(const datafs_dir* dir, const char* path, const char* text);

/** Adds a row, or n rows if the shape is (n, cell…). For a new value it is the first row. */
int datafs_append(const datafs_dir* dir, const char* path, int dtype, int rank, const size_t* shape, const void* data);
int datafs_append_f64(const datafs_dir* dir, const char* path, double x);
int datafs_append_i64(const datafs_dir* dir, const char* path, int64_t x);
int datafs_append_text(const datafs_dir* dir, const char* path, const char* text);

/** Copies numbers to `data`, as `dtype`. The shape must be the value's, or flat with as many elements. */
int datafs_get(const datafs_dir* dir, const char* path, int dtype, int rank, const size_t* shape, void* data);
int datafs_get_f64(const datafs_dir* dir, const char* path, double* x);
int datafs_get_i64(const datafs_dir* dir, const char* path, int64_t* x);
/** The same for strings. Each gets `width` bytes, and must fit there with its final 0. */
int datafs_get_text(const datafs_dir* dir, const char* path, int rank, const size_t* shape, size_t width, char* data);

/** The value as it is now. Numbers are not copied, and never change. */
datafs_array* datafs_read(const datafs_dir* dir, const char* path);
/** 0 on failure. */
int datafs_array_dtype(const datafs_array* array);
/** -1 on failure. */
int datafs_array_rank(const datafs_array* array);
/** The number of elements; 0 on failure. */
size_t datafs_array_size(const datafs_array* array);
/** This and the next two stay valid until the array is freed. */
const size_t* datafs_array_shape(const datafs_array* array);
/** The numbers, which must be exactly of `dtype`. */
const void* datafs_array_data(const datafs_array* array, int dtype);
/** String `i`, counted row-major. `length`, unless it is NULL, gets its bytes without the final 0. */
const char* datafs_array_text(const datafs_array* array, size_t i, size_t* length);
/** A question. A missing row of integers or text holds 0 or "". */
int datafs_array_is_missing(const datafs_array* array, size_t row);

/** A handle for appending quickly to the value with this type and cell shape, made empty if need be. */
datafs_series* datafs_series_open(const datafs_dir* dir, const char* path, int dtype, int rank, const size_t* cell);
/** As `datafs_append`. */
int datafs_series_append(const datafs_series* series, int dtype, int rank, const size_t* shape, const void* data);
int datafs_series_append_f64(const datafs_series* series, double x);
int datafs_series_append_i64(const datafs_series* series, int64_t x);
int datafs_series_append_text(const datafs_series* series, const char* text);
int datafs_series_append_missing(const datafs_series* series, size_t rows);
int datafs_series_rows(const datafs_series* series, size_t* rows);

/* The tree */

/** Two questions. */
int datafs_exists(const datafs_dir* dir, const char* path);
int datafs_is_directory(const datafs_dir* dir, const char* path);
/** The names of the children, or the paths that match, as an array of strings in insertion order. */
datafs_array* datafs_list(const datafs_dir* dir, const char* path);
datafs_array* datafs_glob(const datafs_dir* dir, const char* pattern);
int datafs_copy(const datafs_dir* dir, const char* from, const char* to);
int datafs_rename(const datafs_dir* dir, const char* from, const char* to);
/** What is not there is no error. */
int datafs_remove(const datafs_dir* dir, const char* path);
int datafs_remove_all(const datafs_dir* dir, const char* path);
/** Keeps only the first rows of a value. */
int datafs_truncate(const datafs_dir* dir, const char* path, size_t rows);
/** A plain file, which `datafs_read` gives back as DATAFS_UINT8. */
int datafs_write_file(const datafs_dir* dir, const char* path, const void* bytes, size_t size);

int datafs_set_meta(const datafs_dir* dir, const char* path, const char* key, const char* text);
int datafs_set_meta_json(const datafs_dir* dir, const char* path, const char* key, const char* json);
int datafs_remove_meta(const datafs_dir* dir, const char* path, const char* key);
/** One string: text as it is, and anything else as JSON. Without a key, it is all the metadata. */
datafs_array* datafs_meta(const datafs_dir* dir, const char* path, const char* key);

/* Options. NULL gives the defaults, and so does a member that is 0. Set `size` to the struct's, which lets later
 * releases add members: `datafs_stat_options options = {.size = sizeof options, .unit = "eV"};`
 */

/* Log */

typedef struct datafs_log_options {
  size_t size;
  /** The aggregates of stats that name none, such as "mean,mcse,count". */
  const char* reducers;
  /** Levels that keep only the rows of their open parent, such as "sweep". */
  const char* keep_open_only;
} datafs_log_options;

typedef struct datafs_stat_options {
  size_t size;
  /** The level at which it is set; by default the lowest. */
  const char* level;
  /** The aggregates at some of the levels above, such as "block=mean,max;run=max". "block=" ends the stat there. */
  const char* reducers;
  const char* unit;
  /** More metadata, as a JSON object. */
  const char* meta;
  /** The shape of one row, which has `rank` extents. */
  const size_t* cell;
  int rank;
  /** Makes it the x axis of plots. */
  int is_x;
} datafs_stat_options;

/** `levels` are outermost first, such as "block/sweep". On a directory that holds a log, it goes on from there. */
datafs_log* datafs_log_open(const datafs_dir* dir, const char* path, const char* levels);
datafs_log* datafs_log_open_with(const datafs_dir* dir, const char* path, const char* levels,
                                 const datafs_log_options* options);
/** Adds a row to `level`, with the values that were set since its last. */
int datafs_log_end(const datafs_log* log, const char* level);
/** Adds a whole row to the lowest level, as threads must. Each value is converted to its stat's type. */
int datafs_log_end_row(const datafs_log* log, size_t count, datafs_stat* const* stats, const double* values);
/** Sets a stat by its name. A new one is declared at the lowest level, with this value's type and shape. */
int datafs_log_set(const datafs_log* log, const char* name, int dtype, int rank, const size_t* shape, const void* data);
int datafs_log_set_f64(const datafs_log* log, const char* name, double x);
int datafs_log_set_i64(const datafs_log* log, const char* name, int64_t x);
int datafs_log_set_text(const datafs_log* log, const char* name, const char* text);
/** The counter that the level's open row will have. */
int datafs_log_counter(const datafs_log* log, const char* level, int64_t* counter);
int datafs_log_set_counter(const datafs_log* log, const char* level, int64_t counter);
/** Drops all that was logged from a step on. It is given by `count` counters, outermost first. */
int datafs_log_rewind(const datafs_log* log, size_t count, const int64_t* step);

/** The stat of that name, declared if need be. */
datafs_stat* datafs_stat_open(const datafs_log* log, const char* name, int dtype, const datafs_stat_options* options);
/** The value goes into the next row of the stat's level, and into no later one. */
int datafs_stat_set(const datafs_stat* stat, int dtype, int rank, const size_t* shape, const void* data);
int datafs_stat_set_f64(const datafs_stat* stat, double x);
int datafs_stat_set_i64(const datafs_stat* stat, int64_t x);
int datafs_stat_set_text(const datafs_stat* stat, const char* text);
/** The stat in the last row of `level`, or NaN: the aggregate that is named, or with NULL the first. */
int datafs_stat_latest(const datafs_stat* stat, const char* level, const char* aggregate, double* x);
/** A reducer, such as "mcse", of the rows that have ended within the open row of `level`. */
int datafs_stat_so_far(const datafs_stat* stat, const char* level, const char* reducer, double* x);

/** A stat that counts values into the bins between `count` rising edges. */
datafs_histogram* datafs_histogram_open(const datafs_log* log, const char* name, size_t count, const double* edges,
                                        const datafs_stat_options* options);
int datafs_histogram_add(const datafs_histogram* histogram, size_t count, const double* values);

/* Files */

typedef struct datafs_save_options {
  size_t size;
  int64_t compress;
} datafs_save_options;

typedef struct datafs_load_options {
  size_t size;
  /** Reads large files, in place of mapping them. */
  int64_t no_map;
} datafs_load_options;

/** The extension chooses the format. */
int datafs_save(const datafs_dir* dir, const char* file, const datafs_save_options* options);
/** The path may go on inside a file, as in "run.zip/log". */
datafs_dir* datafs_load(const char* file, const datafs_load_options* options);

/** What an autosave does if its file is there already. */
enum { DATAFS_FAIL, DATAFS_REPLACE, DATAFS_RESUME, DATAFS_FROM_CHECKPOINT };

typedef struct datafs_autosave_options {
  size_t size;
  /** Seconds between flushes; by default 1. */
  double interval;
  /** The most bytes of appended rows to hold in memory; by default a quarter of what the job may use. */
  uint64_t memory;
  int64_t if_exists;
  int64_t compress;
  /** Flushes and unmounts on SIGTERM and SIGINT. */
  int64_t flush_on_signal;
} datafs_autosave_options;

/** Keeps a directory on disk while it is being written to. `exit` closes it. */
datafs_autosave* datafs_autosave_open(const datafs_dir* dir, const char* file, const datafs_autosave_options* options);
/** A question: whether there was a file to resume from. */
int datafs_autosave_resumed(const datafs_autosave* autosave);
/** Returns once all earlier writes are on disk. */
int datafs_autosave_flush(datafs_autosave* autosave);
/** The same, and DATAFS_FROM_CHECKPOINT goes back to this instant. */
int datafs_autosave_checkpoint(datafs_autosave* autosave);
/** Flushes into the zip itself, which is all that numpy sees. */
int datafs_autosave_fold(datafs_autosave* autosave);
/** Folds, and lets go of the file. After an error it stays open. The handle is still to be freed. */
int datafs_autosave_close(datafs_autosave* autosave);

/* Mount */

typedef struct datafs_mount_options {
  size_t size;
  /** Lets other programs change the store. */
  int64_t writable;
  /** Lists `.tsv`, `.zip` and the other forms, which otherwise only open by name. */
  int64_t list_forms;
  int64_t allow_other;
} datafs_mount_options;

/** Shows a directory as a folder. It fails with ENOTSUP where datafs was built without FUSE. */
datafs_mount* datafs_mount_open(const datafs_dir* dir, const char* folder, const datafs_mount_options* options);
/** Unmounts, as `exit` does too. The handle is still to be freed. */
int datafs_mount_close(datafs_mount* mount);

/* NOLINTEND(modernize-use-using, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
