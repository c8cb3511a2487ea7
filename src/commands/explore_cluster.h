#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "io/space/messages.h"

// A sweep whose designs are assessed elsewhere. The books stay here, and a relay at the other end
// of a socket hands the tasks to a cluster; python/tilewright/_relay.py does so for Dask.
//
// They exchange lines. The sweep first sends its setup. The relay sends an empty line to ask for
// a task, and gets one, or an empty line when none is left. It sends each reply when that comes.
// The sweep ends the exchange.
namespace tilewright {

class Sweep;

// Returns when every design is finished, or `goes_on` says no. Throws BadInput if the relay ends
// first. The socket stays the caller's.
void sweep_on_cluster(Sweep& sweep, const explore::Setup& setup, int socket,
                      const std::function<bool()>& goes_on);

// What a worker does: the reply to a task. Empty when `stop` was set.
std::string answer_task(const std::string& setup, const std::string& task,
                        const std::atomic<bool>* stop = nullptr);

}  // namespace tilewright
