// From a command's options to what the library is asked. The browser's requests have the same options.
#pragma once

#include "datafs/io/archive.hpp"
#include "datafs/query/query.hpp"
#include "shell/command.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {

/// Of the operands, with a progress bar.
Query query_of(const Call& call);
Query query_of_operands(const Call& call, std::span<const std::string> operands);
/// Without `with` and `join`.
Query query_of(const Call& call, std::vector<std::string> paths);
StatsQuery stats_query_of(const Call& call);

/// What `--format` asks for, if it is given.
std::optional<TableFormat> format_of(const Call& call);
/// Whether it ends in `.md` or `.tex`. To other commands such a file is a plain one.
bool is_typeset_file(const std::string& path);

/// How `cp`, `merge` and `--output` write.
CopyFilesOptions copy_options_of(const Call& call);
/// Throws if writing `destination` would replace a file that one of the paths is in.
void check_is_not_read(const std::vector<std::string>& paths, const std::string& destination);
/// Copies a table as `cp` would a directory of that name, or typesets it.
void copy_table(const Call& call, const Table& table, const std::string& name, const std::string& destination);

/// Prints what `make` gives, or writes it to `--output`, which must hold none of the paths that are `read`.
void print_made(const Call& call, const std::vector<std::string>& read, const std::function<Table()>& make);
/// The same for the command's query.
int print_made(const Call& call, const std::function<Table(const Query&)>& make);

/// The table of `Runs`, with the filter, order and columns of `query`.
Table runs_view(const Table& runs, const Query& query);

}  // namespace datafs::shell
