#pragma once

#include "app/cli/flags.h"

// Each adds a verb with its flags. The verb prints its result, and throws an InputError for a
// mistake in what it was given.

namespace tidemark::commands {

void add_plan(CLI::App& app, Options& options);
void add_train(CLI::App& app, Options& options);
void add_sweep(CLI::App& app, Options& options);
void add_find_lr(CLI::App& app, Options& options);
void add_queue(CLI::App& app, Options& options);
void add_eval(CLI::App& app, Options& options);
void add_predict(CLI::App& app, Options& options);
void add_generate(CLI::App& app, Options& options);
void add_bench(CLI::App& app, Options& options);
void add_selftest(CLI::App& app, Options& options);
/// `blocks` and `schema`.
void add_reference(CLI::App& app, Options& options);
void add_export(CLI::App& app, Options& options);
void add_import(CLI::App& app, Options& options);

}  // namespace tidemark::commands
