// One of TensorBoard's event files: records with checksums, each of which holds an `Event` in protocol buffers.
#pragma once

#include "datafs/formats/series.hpp"

namespace datafs::detail {

class EventListener {
 public:
  virtual ~EventListener() = default;
  virtual void scalar(std::string_view tag, const ScalarPoint& point) = 0;
  /// A picture, a histogram or the like.
  virtual void other(std::string_view tag) = 0;
  virtual void hparam(std::string_view name, Meta value) = 0;
  /// The job says that it starts again at this step.
  virtual void restart(std::int64_t step) = 0;
};

/// Warns of records that are damaged or cut short.
void read_events(const InputFile& file, EventListener& listener);
/// The content of one record. Throws `Errc::malformed`.
void read_event(std::string_view message, EventListener& listener);
/// Whether it starts with the length of a record, and its checksum.
bool starts_as_events(std::string_view start);

}  // namespace datafs::detail
