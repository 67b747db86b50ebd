// A program that has only the installed headers, and does what the commands do: outside JOB WORD...
#include <datafs/io/archive.hpp>
#include <datafs/query/follow.hpp>
#include <iostream>
#include <sstream>
#include <thread>

using namespace datafs;

namespace {

// "SERIES", and then a number on each line.
Pinned read_series(const InputFile& file) {
  std::istringstream lines{std::string(file.bytes())};
  std::string title;
  lines >> title;
  std::vector<double> numbers;
  for (double x = 0; lines >> x;) numbers.push_back(x);
  if (!lines.eof()) fail(Errc::malformed, "line {} is no number", numbers.size() + 2);
  return directory_of({Pinned::value("x", std::move(numbers))});
}

void stats(const std::string& pattern) {
  Files files;
  const Table result = query_stats(files, {.paths = files.glob(pattern)}, {.by = {"source"}});
  std::cout << header_text(result) << rows_text(result);
}

void follow(const std::string& path, std::size_t rows) {
  Follower follower({.paths = {path}});
  for (std::size_t seen = 0; seen < rows; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    const Follower::News news = follower.poll();
    std::cout << (news.anew ? header_text(news.rows) : "") << rows_text(news.rows) << std::flush;
    seen += news.rows.rows();
  }
}

void repair(const std::string& path, const std::string& repaired) {
  for (const std::string& lost : repair_file(path, repaired).left_out) std::cout << lost << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  register_format({.extension = ".series", .read = read_series, .recognises = [](std::string_view start) {
                     return start.starts_with("SERIES");
                   }});
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "stats") stats(words.at(1));
  if (words.at(0) == "follow") follow(words.at(1), std::stoul(words.at(2)));
  if (words.at(0) == "repair") repair(words.at(1), words.at(2));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
