// All of the library but the mount, which is <datafs/mount.hpp>.
#pragma once

#include "datafs/io/autosave.hpp"
#include "datafs/io/io.hpp"
#include "datafs/log/log.hpp"
#include "datafs/plot/plot.hpp"
#include "datafs/stats/reducer.hpp"
#include "datafs/stats/threads.hpp"
#include "datafs/store/dir.hpp"
#include "datafs/store/limits.hpp"
#include "datafs/table/compare.hpp"
#include "datafs/table/expression.hpp"
#include "datafs/table/group.hpp"
#include "datafs/table/table.hpp"
#include "datafs/xtensor.hpp"
