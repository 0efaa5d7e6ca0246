#pragma once

#include "engine/runtime/run_config.h"
#include "engine/support/monitor.h"

// Both throw an InputError that names the file at fault, or Stopped.

namespace tidemark {

enum class Generates { nothing, tokens, samples };

/// Tokens, for a model that answers for each token; samples, for a flow.
Generates what_it_generates(const Model& model);

struct Sampling {
    /// What a language model's logits are divided by, with 0 for the likeliest token; or the
    /// deviation of a flow's latents.
    double temperature = 1;
    std::uint64_t seed = 0;
};

/// Hands over `count` tokens that continue the prompt, one by one. Beyond the model's length, it
/// sees the latest that fit.
void generate_tokens(const RunConfig& config, std::vector<std::int32_t> prompt, std::int64_t count,
                     const Sampling& sampling, const Backend& backend,
                     const std::function<void(std::int32_t)>& take, const Monitor& monitor = {});

/// Hands over `count` samples of a flow, as `predict` would take them.
void generate_samples(const RunConfig& config, std::int64_t count, const Sampling& sampling,
                      const Backend& backend, const std::function<void(Tensor)>& take,
                      const Monitor& monitor = {});

}  // namespace tidemark
