// What a simulation needs. The mount, MPI and the headers that docs/files.md lists are included by name.
#pragma once

#include "datafs/io/autosave.hpp"
#include "datafs/io/io.hpp"
#include "datafs/log/log.hpp"
#include "datafs/log/profile.hpp"
#include "datafs/plot/plot.hpp"
#include "datafs/stats/reducer.hpp"
#include "datafs/stats/threads.hpp"
#include "datafs/store/dir.hpp"
#include "datafs/store/limits.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/expression.hpp"
#include "datafs/table/group.hpp"
#include "datafs/table/rank.hpp"
#include "datafs/table/table.hpp"
#include "datafs/table/vectorize.hpp"
#include "datafs/xtensor.hpp"
