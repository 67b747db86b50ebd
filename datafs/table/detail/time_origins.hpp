// Times that count from an origin, as the CF conventions have them: the unit `days since 2000-01-01`, and a `calendar`.
#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs::detail {

__extension__ using Nanoseconds = __int128;

/// How a count of ticks from one origin becomes a count of other ticks from another.
struct TimeShift {
  Nanoseconds own_tick = 1;
  Nanoseconds wanted_tick = 1;
  /// From the wanted origin to the own one.
  Nanoseconds offset = 0;

  bool changes_numbers() const { return offset != 0 || own_tick != wanted_tick; }
};

/// The usual name of its calendar. Empty unless the metadata's unit has an origin.
std::string calendar_of(const Meta& meta);
/// Nothing unless both count ticks of a fixed length, from dates on one line of time.
std::optional<TimeShift> time_shift(const Meta& own, const Meta& wanted);
/// Integers become int64 if all of them stay whole. Other numbers become float64.
std::shared_ptr<const Source> shifted_times(Pinned column, const TimeShift& shift);

}  // namespace datafs::detail
