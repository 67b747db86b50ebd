// This folder is a module, since cpp-httplib loads OpenSSL.
#pragma once

#include "shell/command.hpp"

/// Runs `datafs browse`.
extern "C" int (*const datafs_browse)(const datafs::shell::Call& call);
