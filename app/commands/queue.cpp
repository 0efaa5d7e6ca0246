#include "app/cli/interruption.h"
#include "app/cli/terminal.h"
#include "app/commands/commands.h"
#include "engine/runs/queue/worker.h"
#include "ui/document/folders.h"

namespace tidemark::commands {
namespace {

void work_off_queue(const Options& /*options*/) {
    const Interruption interruption;
    work_off(
        RunQueue(ui::queue_folder()), std::filesystem::read_symlink("/proc/self/exe"),
        [] { return !Interruption::has_come(); }, tell);
}

}  // namespace

void add_queue(CLI::App& app, Options& options) {
    add_bare_verb(app, "queue", "Train what the window has queued, until nothing is left", options,
                  work_off_queue);
}

}  // namespace tidemark::commands
