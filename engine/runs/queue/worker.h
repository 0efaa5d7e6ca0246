#pragma once

#include "engine/runs/queue/run_queue.h"

namespace tidemark {

/// Makes the queue's calls of `program`, each in a process of its own, so that a crash or a kill
/// for memory ends only that one. It stops a call whose entry is paused or taken away, and returns
/// once nothing is left to start or `proceed` says so. Throws an InputError if the queue has a
/// worker.
void work_off(const RunQueue& queue, const std::filesystem::path& program,
              const std::function<bool()>& proceed,
              const std::function<void(const std::string&)>& tell);

}  // namespace tidemark
