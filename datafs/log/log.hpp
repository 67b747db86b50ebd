#pragma once

#include <map>
#include <optional>
#include <span>
#include <variant>

#include "datafs/log/pending.hpp"
#include "datafs/stats/reducer.hpp"
#include "datafs/store/dir.hpp"

namespace datafs {

struct LogOptions {
  /// Levels that keep only the rows of their open parent, such as the trials of the current epoch.
  std::vector<std::string> keep_open_only;
  /// The aggregates of stats that name none, such as mean, mcse and count. By default `default_reducers()`.
  std::vector<Reducer> reducers;
};

struct StatOptions {
  /// The level at which the stat is set; by default the lowest.
  std::string level;
  Shape cell;
  /// The aggregates at some of the levels above, in place of the log's (none, for strings). Each
  /// level reduces the first aggregate of the level below, so an empty list ends the stat there.
  std::map<std::string, std::vector<Reducer>> reducers;
  /// Metadata for the stat at every level, such as its unit and how to plot it.
  Meta::Object meta;
  /// Makes it the x axis of plots, as physical time is. Its default aggregate is then `last`.
  bool is_x = false;
  /// Makes it the weight of its level's rows, as an adaptive time step is. Its default aggregate is then `sum`.
  bool is_weight = false;
};

class AnyStat;
class StatValue;

namespace detail {

class LogState;

/// What `Stat` does whatever its type.
class StatHandle {
 public:
  StatHandle() = default;
  StatHandle(std::shared_ptr<LogState> log, std::size_t index, Pending& pending)
      : pending_(&pending), log_(std::move(log)), index_(index) {}

  double latest(std::string_view level, std::string_view aggregate = {}) const;
  double so_far(std::string_view level, const Reducer& reducer) const;

 protected:
  void set(const Array& value) const;
  /// `bytes` are from `to_row_bytes`.
  void set_bytes(std::string_view bytes) const;
  void set_bits(std::uint64_t bits) const {
    if (!pending_->was_last_set_by_this_thread()) [[unlikely]] {
      take_over();
    }
    pending_->put(bits);
  }
  /// Makes this thread the one that sets the stat, and warns if another has set it in this row.
  void take_over() const;
  std::string path() const;
  Shape cell() const;
  std::string level() const;
  Pending* pending_ = &unbound;

 private:
  friend class datafs::StatValue;
  friend class LogState;
  /// Throws if the stat is bound to no log.
  LogState& log() const;

  static Pending unbound;
  std::shared_ptr<LogState> log_;
  std::size_t index_ = 0;
};

}  // namespace detail

/// One statistic of a `Log`. Assign to it; the value goes into the next row of its level, and into no later one.
/// A row in which it is not set has a gap, which aggregates skip. If it is set to NaN it has failed, and so have they.
template <Element T>
class Stat : public detail::StatHandle {
 public:
  /// Bound to nothing until it is given what `Log::stat` returns.
  Stat() = default;
  explicit Stat(StatHandle handle) : StatHandle(std::move(handle)) {}
  Stat(const Stat&) = default;
  /// A stat has one type.
  template <Element U>
  requires(dtype_of<U> != dtype_of<T>) Stat(const Stat<U>&)
  = delete;
  Stat(const AnyStat&) = delete;
  /// `stat = {}` would unbind it. A stat that is not assigned to is missing.
  Stat& operator=(std::initializer_list<T>) = delete;
  /// `a = b` would look like copying the number.
  Stat& operator=(const Stat&) = delete;
  /// Binds it: `energy_ = log.stat<double>("energy")`.
  Stat& operator=(Stat&& other) noexcept {
    StatHandle::operator=(other);
    return *this;
  }
  ~Stat() = default;

  /// The stat in the last row of `level`: its first aggregate, or the one named. It is NaN if there is no row yet.
  double latest(std::string_view level, std::string_view aggregate = {}) const {
    return StatHandle::latest(level, aggregate);
  }
  /// `reducer` of the rows that have ended within the open row of `level`, such as the streak of perfect epochs in this
  /// run. An epoch that is still open does not count.
  double so_far(std::string_view level, const Reducer& reducer) const { return StatHandle::so_far(level, reducer); }

  /// A number, text or cell, converted as by `Dir::set`.
  template <detail::ArrayLike U>
  Stat& operator=(const U& x) {
    if (std::uint64_t bits = 0; pending_->is_plain() && detail::to_plain_bits<T>(x, bits)) [[likely]] {
      set_bits(bits);
    } else if (const auto bytes = detail::to_row_bytes<T>(*pending_, x)) {
      set_bytes(*bytes);
    } else {
      set_slowly(x);
    }
    return *this;
  }

 private:
  template <class U>
  [[gnu::noinline]] void set_slowly(const U& x) const {
    detail::doing(
        "set the stat", [&] { return path(); }, [&] { set(detail::borrow(x)); });
  }
};

/// A `Stat` whose type is known only at run time.
class AnyStat : public detail::StatHandle {
 public:
  /// Bound to nothing until assigned to.
  AnyStat() = default;
  AnyStat(StatHandle handle, DType dtype) : StatHandle(std::move(handle)), dtype_(dtype) {}

  DType dtype() const { return dtype_; }
  Shape cell() const { return StatHandle::cell(); }
  std::string level() const { return StatHandle::level(); }
  /// As assigning to a `Stat`.
  template <detail::Number U>
  void set(U x) const {
    if (std::uint64_t bits = 0; pending_->is_plain() && detail::to_plain_bits(dtype_, x, bits)) [[likely]] {
      set_bits(bits);
    } else {
      set_slowly(x);
    }
  }
  template <detail::Text U>
  void set(const U& x) const {
    if (const auto bytes = detail::to_row_bytes<std::string>(*pending_, x)) {
      set_bytes(*bytes);
    } else {
      set(Array(x));
    }
  }
  void set(const Array& x) const {
    detail::doing(
        "set the stat", [&] { return path(); }, [&] { StatHandle::set(x); });
  }
  /// For a stat whose rows are tensors of numbers: the elements of one, row-major and in exactly its type.
  void set_cell(const void* elements) const { set_bytes({static_cast<const char*>(elements), pending_->row_size}); }
  /// As `Stat::latest`.
  double latest(std::string_view level, std::string_view aggregate = {}) const {
    return StatHandle::latest(level, aggregate);
  }
  /// As `Stat::so_far`.
  double so_far(std::string_view level, const Reducer& reducer) const { return StatHandle::so_far(level, reducer); }

 private:
  template <class U>
  [[gnu::noinline]] void set_slowly(U x) const {
    set(detail::borrow(x));
  }

  DType dtype_ = DType::float64;
};

/// Counts values into fixed bins. Each row of its level has the counts since the last, and the levels above add them
/// up.
///
/// The next row of its level takes the counts, whichever thread adds that row, and by `end`, `end_row` or `end_rows`.
/// Only a checkpoint keeps those of the open row.
class Histogram {
 public:
  /// Bound to nothing until it is given what `Log::histogram` returns.
  Histogram() = default;

  /// Any thread may add. NaN is not counted.
  void add(double x) const { add_all({&x, 1}); }
  void add_all(std::span<const double> values) const;

 private:
  friend class Log;
  std::shared_ptr<detail::LogState> log_;
  std::size_t bins_ = 0;  // positions among the log's stats
  std::size_t outside_ = 0;
};

/// A stat and its value, for `Log::end_row` and `Log::end`. It refers to the stat, which must outlive it.
class StatValue {
 public:
  template <Element T, detail::ArrayLike U>
  StatValue(const Stat<T>& stat, const U& x) : stat_(&stat) {
    if (!stat_->pending_->is_plain() || !detail::to_plain_bits<T>(x, bits_)) keep<T>(x);
  }
  StatValue(const AnyStat& stat, Array x) : stat_(&stat), other_(std::move(x)) {}
  template <detail::Number U>
  StatValue(const AnyStat& stat, U x) : stat_(&stat) {
    if (!stat_->pending_->is_plain() || !detail::to_plain_bits(stat.dtype(), x, bits_)) other_ = Array(x);
  }

 private:
  friend class detail::LogState;
  template <Element T, class U>
  [[gnu::noinline]] void keep(const U& x) {
    if (const auto bytes = detail::to_row_bytes<T>(*stat_->pending_, x)) {
      auto& copy = std::get<std::string>(other_.emplace(std::in_place_type<std::string>, *bytes));
      detail::mark_failures<T>(copy.data(), copy.size());
    } else {
      detail::doing(
          "set the stat", [&] { return stat_->path(); }, [&] { other_ = detail::Builder(detail::borrow(x)).pin(); });
    }
  }
  const Array* array() const { return other_ ? std::get_if<Array>(&*other_) : nullptr; }
  const std::string* bytes() const { return other_ ? std::get_if<std::string>(&*other_) : nullptr; }

  const detail::StatHandle* stat_;
  std::uint64_t bits_ = 0;
  std::optional<std::variant<std::string, Array>> other_;  // unless it is a plain number
};

/// Nested loops as tables: a directory for each level, with its counters, its own stats and the aggregates of the
/// level below. All its state is in the store, so a `Log` on a directory that holds one goes on where that stopped.
///
/// Use one `Log` for a directory at a time. A reducer must not call its own `Log`. A file has only the names of
/// reducers, so a resumed column gets missing rows until its reducer is registered or its stat declared. If two threads
/// assign to one stat in one row, the later value wins, with a warning.
///
/// It records the parameters of each row, except names that only say where or when a run was made, such as `out_dir`. A
/// parameter is missing in a row whose lower rows had several values of it. `rewind` takes back the record, and leaves
/// the parameters as they are.
class Log {
 public:
  /// `levels` are outermost first.
  Log(const Dir& dir, const std::vector<std::string>& levels, const LogOptions& options = {});

  /// The stat of that name, declared if need be. It is missing in the rows before. Options that contradict an earlier
  /// declaration throw, and metadata is added. A stat that the directory holds keeps the aggregates that it has.
  template <Element T>
  Stat<T> stat(const Path& name, const StatOptions& options = {}) const {
    return Stat<T>(declare(name, dtype_of<T>, options));
  }

  /// The same, for a type that is known only at run time.
  AnyStat any_stat(const Path& name, DType dtype, const StatOptions& options = {}) const {
    return AnyStat(declare(name, dtype, options), dtype);
  }
  /// The stat of that name as it was declared, or else as the directory holds it. Nothing if it is new.
  std::optional<AnyStat> find_stat(const Path& name) const;

  /// For languages without declarations: the stat of a key, which then can take `value`. A new one belongs to `level`,
  /// by default the lowest. A key that can be no path, as `loss/aux` beside `loss`, is kept for tables to show. Unless
  /// `stat` or `any_stat` has named it, its type widens if it must; earlier handles on it must then not be used.
  AnyStat stat_for(const std::string& key, const Array& value, std::string_view level = {}) const;

  /// A stat of int64 counts, one for each bin between the rising `edges`, which are kept as its metadata. A bin has its
  /// lower edge, and the last has both. The stat `NAME_outside` counts what lies below and above them all.
  Histogram histogram(const Path& name, const std::vector<double>& edges, const StatOptions& options = {}) const;

  /// Adds a row to `level` as one commit, advances its counter and resets those below to 0. A lower level with
  /// values or rows that no row accounts for yet is ended first.
  void end(std::string_view level) const;
  /// Sets stats of that level, all or none, and ends it. No other thread's row comes between.
  void end(std::string_view level, std::span<const StatValue> values) const;
  /// Adds a whole row to the lowest level as one commit: `end_row({{x, 1}, {y, 2}})`. Threads use it, since they all
  /// share one open row. What has been assigned to the stats stays for the next `end`.
  void end_row(std::span<const StatValue> values) const;
  void end_row(std::initializer_list<StatValue> values) const { end_row(std::span(values.begin(), values.size())); }
  /// Adds many rows to the lowest level as one commit; dimension 0 of each array counts them. Names are stats,
  /// declared if need be, or that level's counter.
  void end_rows(const Row& columns) const;

  /// The counter that the level's open row will have.
  std::int64_t counter(std::string_view level) const;
  /// Numbers the open row so, and counts on from there.
  void set_counter(std::string_view level, std::int64_t value) const;
  /// `set_counter` of the lowest level. That row keeps the parameters that the run has now, however late it ends.
  void begin_row(std::int64_t counter) const;
  /// All the counters, outermost first: what a checkpoint keeps for `rewind`.
  std::vector<std::int64_t> step() const;
  /// Drops all that was logged from `step` on, at every level, as one commit. Counters left out are 0. Throws if the
  /// log has never been at that step, or no longer has the rows of that step's open parents.
  void rewind(std::vector<std::int64_t> step) const;

  /// The last row of a column, such as `latest("epoch", "act/mean")`, as one cell; missing if there is no row yet.
  Array latest(std::string_view level, const Path& column) const;

 private:
  detail::StatHandle declare(const Path& name, DType dtype, const StatOptions& options) const;

  std::shared_ptr<detail::LogState> state_;
};

}  // namespace datafs
