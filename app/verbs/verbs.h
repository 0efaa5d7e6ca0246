#pragma once

#include "app/verbs/options.h"

// Each prints its result, and throws an InputError for a mistake in what it was given.

namespace tidemark::verbs {

void plan(const Options& options);
void train(const Options& options);
void bench(const Options& options);
void eval(const Options& options);
void predict(const Options& options);
/// Throws std::runtime_error if a kernel fails.
void selftest(const Options& options);
void blocks(const Options& options);
void schema(const Options& options);

}  // namespace tidemark::verbs
