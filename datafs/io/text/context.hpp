#pragma once

#include "datafs/io/disk/input.hpp"
#include "datafs/io/text/records.hpp"

namespace datafs::detail {

/// The text that is being read, for messages that name a line.
struct TextContext {
  template <class... Args>
  [[noreturn]] void refuse(const char* at, fmt::format_string<Args...> cause, Args&&... args) const {
    fail(Errc::malformed, "{}{}", place(at), fmt::format(cause, std::forward<Args>(args)...));
  }
  template <class... Args>
  void warn(const char* at, fmt::format_string<Args...> cause, Args&&... args) const {
    // Each warning counts the lines above it.
    constexpr std::size_t most_warnings = 100;
    if (++warnings == most_warnings) import.warn(label + ": further warnings are not shown");
    if (warnings < most_warnings)
      import.warn(fmt::format("{}: {}{}", label, place(at), fmt::format(cause, std::forward<Args>(args)...)));
  }
  /// "line 3: ", or nothing if `at` is not in the text.
  std::string place(const char* at) const;
  /// Says that a part will not be needed soon, so that a mapped file takes little memory.
  void let_go(std::string_view part) const;
  const TextOptions& options() const { return import.options->text; }

  std::string_view text;
  const std::string& label;
  const Import& import;
  bool is_mapped = false;
  mutable std::size_t warnings = 0;
  /// How many columns were read as text although they have mostly numbers.
  mutable std::size_t numbers_as_text = 0;
};

struct DecodedText {
  Bytes bytes;
  /// Whether they are a file's own pages.
  bool is_mapped = false;
};

/// As UTF-8 without a byte-order mark, from the encoding in the options, or else the mark's, or else UTF-8.
DecodedText decode_text(const DecodedText& raw, const std::string& label, const Import& import);

}  // namespace datafs::detail
