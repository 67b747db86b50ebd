// A table through Arrow's C stream interface, which needs no library. Arrow's specification fixes these three structs.
#pragma once

#include "datafs/table/table.hpp"

namespace datafs::python {

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

/// One batch of all the rows, which shares their numbers. What is missing, NaN too, is null. A tensor's cell is nested
/// lists of fixed size, and a complex number a struct. It reads the columns now, so only memory can fail later.
ArrowArrayStream arrow_stream(const Table& table);

}  // namespace datafs::python
