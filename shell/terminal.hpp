// Standard output and standard error. Control characters never reach a terminal raw.
#pragma once

#include <variant>

#include "datafs/io/format.hpp"
#include "datafs/table/typeset.hpp"

namespace datafs::shell {

/// Thrown when whoever reads the output has stopped, as `head` does.
struct ReaderGone {};

bool output_is_terminal();
bool output_takes_color();
/// Buffered. On a terminal, control characters other than tab and newline are escaped.
void print(std::string_view text);
/// The same, but text that the program itself has coloured stays so.
void print_raw(std::string_view text);
void flush_output();

enum class Style { plain, heading, directory };
/// A name or a cell, as `print` shows it, coloured on a terminal.
void print_styled(std::string_view text, Style style);

/// A message of the library, with the flags in place of the C++ options that it names.
std::string with_flags(std::string_view message);
/// One line on standard error, `with_flags`.
void report(std::string_view message);

/// Shows a bar on standard error if that is a terminal and the work is slow. `total` is 0 if unknown.
void show_progress(std::size_t finished, std::size_t total);

using TableFormat = std::variant<TextFormat, TypesetOptions>;

/// In `format`, or by default as aligned columns on a terminal and TSV elsewhere. Unless `full`, aligned columns have
/// six digits, and only as many are shown as fit.
void print_table(const Table& table, const std::optional<TableFormat>& format, bool full = true);

}  // namespace datafs::shell
