#pragma once

#include <functional>
#include <string>

#include "commands/sweep/cluster.h"

namespace tilewright::cli {

using ClusterAt = std::function<void(const std::string& address, const RemoteSweep&)>;

// The whole command; it returns the exit status. Only Python can talk to Dask. So without `dask`, a
// sweep with --scheduler replaces this process with Python, which calls this again with one.
int run_program(int argc, const char* const* argv, const ClusterAt& dask = {});

}  // namespace tilewright::cli
