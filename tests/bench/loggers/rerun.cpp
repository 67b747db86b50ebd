// Rerun, to a file. All the numbers of a row are one `Scalars`, since its cost goes by the calls.
#include <cmath>
#include <rerun.hpp>
#include <vector>

#include "tests/bench/loggers/logger.hpp"

using namespace bench;

namespace {

constexpr std::uint32_t row_numbers = columns + 4 + 1;

void add_numbers(std::vector<double>& numbers, std::size_t row) {
  for (std::size_t c = 0; c < columns; ++c) numbers.push_back(number(row, c));
  for (const float x : tensor(row)) numbers.push_back(x);
  numbers.push_back(has_integer(row) ? static_cast<double>(row) : NAN);
}

void log_row(const rerun::RecordingStream& stream, std::size_t row) {
  std::vector<double> numbers;
  numbers.reserve(row_numbers);
  add_numbers(numbers, row);
  stream.set_time_sequence("step", static_cast<std::int64_t>(row));
  stream.log("row", rerun::Scalars(numbers), rerun::TextLog(std::string(word(row))));
}

void send_batch(const rerun::RecordingStream& stream, std::size_t first, std::size_t batch) {
  std::vector<std::int64_t> steps;
  std::vector<double> numbers;
  std::vector<rerun::components::Text> words;
  numbers.reserve(batch * row_numbers);
  for (std::size_t row = first; row < first + batch; ++row) {
    steps.push_back(static_cast<std::int64_t>(row));
    add_numbers(numbers, row);
    words.emplace_back(std::string(word(row)));
  }
  stream.send_columns("row", rerun::TimeColumn::from_sequence("step", steps, rerun::SortingStatus::Sorted),
                      rerun::Scalars(numbers).columns(std::vector(batch, row_numbers)),
                      rerun::TextLog().with_many_text(words).columns());
}

void log_rows(std::size_t rows, std::size_t batch) {
  const rerun::RecordingStream stream("bench");
  stream.save("peer/rows.rrd").exit_on_failure();
  for (std::size_t first = 0; first < rows; first += batch) {
    if (batch == 1) {
      log_row(stream, first);
    } else {
      send_batch(stream, first, batch);
    }
  }
  stream.flush_blocking().exit_on_failure();
}

// Its C++ library reads nothing back, so only the size of the file is checked.
double last_float(std::size_t rows) {
  return std::filesystem::file_size("peer/rows.rrd") > rows * sizeof(double) ? number(rows - 1, columns - 1) : NAN;
}

}  // namespace

int main(int /*argc*/, char** argv) { return run_logger(argv, log_rows, last_float); }
