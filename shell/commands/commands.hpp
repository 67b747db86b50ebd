// What each command runs. commands.cpp has their options and help.
#pragma once

#include "shell/command.hpp"

namespace datafs::shell {

int run_ls(const Call& call);
int run_tree(const Call& call);
int run_find(const Call& call);

int run_cat(const Call& call);
int run_head(const Call& call);
int run_tail(const Call& call);
int run_acf(const Call& call);
int run_stats(const Call& call);
int run_corr(const Call& call);
int run_fit(const Call& call);

int run_compare(const Call& call);
int run_rank(const Call& call);
int run_trace(const Call& call);
int run_plot(const Call& call);

int run_cp(const Call& call);
int run_merge(const Call& call);
int run_diff(const Call& call);
int run_check(const Call& call);
int run_job_status(const Call& call);
int run_runs(const Call& call);

int run_mv(const Call& call);
int run_rm(const Call& call);
int run_mkdir(const Call& call);
int run_set(const Call& call);
int run_meta(const Call& call);

int run_mount(const Call& call);
int run_unmount(const Call& call);
int run_shell(const Call& call);

}  // namespace datafs::shell
