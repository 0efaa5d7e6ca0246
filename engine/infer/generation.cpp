#include "engine/infer/generation.h"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <numeric>

#include "engine/compiler/frontend/flow.h"
#include "engine/compiler/frontend/freeze.h"
#include "engine/compiler/frontend/kv_cache.h"
#include "engine/infer/forward_session.h"
#include "engine/io/tokenizer/chat_template.h"
#include "engine/model/data_settings.h"
#include "engine/runtime/session.h"
#include "engine/support/error.h"
#include "engine/support/random.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

Lowering lower_for(Model model, std::int64_t batch, const Shape& input) {
    for (Node& node : model.graph.nodes) {
        if (node.type == "input" && !input.empty()) {
            node.properties["shape"] = PropertyValue(input);
        }
    }
    Lowering lowering = lower(model, nullptr, Mode::prediction, batch);
    reject_errors(lowering.diagnostics);
    lowering.signature.only_input();
    lowering.signature.only_output();
    return lowering;
}

/// `lower_all(model, the shape of its input)` gives the steps.
template <class LowerAll>
Session open_session(const RunConfig& config, const Backend& backend, const Monitor& monitor,
                     const LowerAll& lower_all) {
    const Model model = within(config.origin, [&] { return sized_by_weights(config); });
    return open_lowered_session(
        config, model,
        within(config.origin, [&] { return lower_all(model, DataSettings(model).input); }), backend,
        monitor);
}

/// Gives a language model's logits for the token after a text.
class Decoder {
public:
    Decoder(const RunConfig& config, const Backend& backend, const Monitor& monitor)
        : session_(open_session(config, backend, monitor,
                                std::bind_front(&Decoder::lower_steps, this))) {}

    /// Each call's tokens begin with those of the last.
    std::vector<float> logits_after(std::span<const std::int32_t> tokens) {
        const std::vector<StepPlan>& steps = session_.plan().steps;
        if (std::ssize(tokens) > length_ || !caches_) {
            tokens = tokens.last(std::min(std::ssize(tokens), length_));
            cached_ = 0;
        }
        const StepPlan* step = &steps.front();
        std::int64_t count = 0;
        for (; cached_ < std::ssize(tokens); cached_ += count) {
            const std::int64_t left = std::ssize(tokens) - cached_;
            step = left == 1 ? &steps.back() : &steps.front();
            count = run(*step, tokens.subspan(cached_));
        }
        const Tensor all =
            session_.read(*step, {step->signature.outputs.front().prediction}).front();
        const std::int64_t places = all.shape().back();
        std::vector<float> logits(all.shape()[1]);
        for (std::size_t id = 0; id < logits.size(); ++id) {
            logits[id] = all.floats()[id * places + count - 1];
        }
        return logits;
    }

    std::int64_t vocabulary() const {
        const StepPlan& step = session_.plan().steps.front();
        return vocabulary_of(step.program, step.signature.inputs.front().value);
    }

private:
    /// With cached keys and values, a step for a run of the prompt and one for a single token. Else
    /// one for the whole length.
    std::vector<Lowering> lower_steps(Model model, const Shape& input) {
        constexpr std::int64_t prompt_run = 64;
        const Lowering whole = lower_for(model, 1, input);
        const Shape ids = whole.program.shape(whole.signature.inputs.front().value);
        const Shape logits = whole.program.shape(whole.signature.outputs.front().prediction);
        if (length_ = ids.back(); logits.size() != 3 || logits.back() != length_) {
            reject("gives {} for {} tokens, but a language model scores the next token at each",
                   to_string(without_batch(logits)), length_);
        }
        Lowering trial = whole;
        if (caches_ = cache_keys_and_values(trial, length_); !caches_) {
            return {whole};
        }
        resolve_lazy_values(model.graph, whole);
        std::vector steps{lower_for(model, 1, {std::min(prompt_run, length_)}),
                          lower_for(model, 1, {1})};
        for (Lowering& step : steps) {
            cache_keys_and_values(step, length_);
        }
        return steps;
    }

    /// Takes as many of the tokens as the step has room for, and returns that count.
    std::int64_t run(const StepPlan& step, std::span<const std::int32_t> tokens) {
        Tensor ids(step.program.values[step.signature.inputs.front().value].type);
        const std::int64_t count = std::min(std::ssize(tokens), ids.shape().back());
        std::ranges::fill(ids.integers(), -1);
        std::ranges::copy(tokens.first(count), ids.integers().begin());
        session_.write(step, step.signature.inputs.front().value, ids);
        if (caches_) {
            std::iota(ids.integers().begin(), ids.integers().begin() + count,
                      static_cast<std::int32_t>(cached_));
            session_.write(step, step.signature.inputs.back().value, ids);
        }
        session_.run(step);
        return count;
    }

    std::int64_t length_ = 0;
    bool caches_ = false;
    /// How many positions the caches hold.
    std::int64_t cached_ = 0;
    Session session_;
};

std::int32_t draw_token(const std::vector<float>& logits, double temperature, Random& random) {
    const auto best = std::ranges::max_element(logits);
    if (temperature == 0) {
        return static_cast<std::int32_t>(best - logits.begin());
    }
    std::vector<double> sums(logits.size());
    std::transform_inclusive_scan(
        logits.begin(), logits.end(), sums.begin(), std::plus{},
        [&](float logit) { return std::exp((logit - *best) / temperature); });
    const double drawn = static_cast<double>(random.next() >> 11U) * 0x1p-53 * sums.back();
    return static_cast<std::int32_t>(std::upper_bound(sums.begin(), sums.end() - 1, drawn) -
                                     sums.begin());
}

std::chrono::local_seconds local_time() {
    const std::time_t now = std::time(nullptr);
    std::tm parts{};
    ::localtime_r(&now, &parts);
    return std::chrono::local_seconds(std::chrono::seconds(now + parts.tm_gmtoff));
}

/// Undoes the normalisation, and then any dequantisation.
void to_input_units(Tensor& sample, const DataDescription& description) {
    const auto& [mean, deviation] = description.normalization;
    const auto levels = static_cast<float>(description.levels);
    const std::span values = sample.floats();
    for (std::size_t place = 0; place < values.size(); ++place) {
        float& value = values[place];
        if (const std::size_t channel = place * mean.size() / values.size(); !mean.empty()) {
            value = static_cast<float>(value * deviation[channel] + mean[channel]);
        }
        if (levels > 1) {
            value = std::clamp(std::floor(value * levels) / (levels - 1), 0.0f, 1.0f);
        } else if (levels == 1) {
            value = std::floor(value);
        }
    }
}

}  // namespace

Generates what_it_generates(const Model& model) {
    const DataSettings settings(model);
    if (settings.head.is_flow) {
        return Generates::samples;
    }
    return settings.has_tokens && settings.head.has_positions == true ? Generates::tokens
                                                                      : Generates::nothing;
}

Prompt make_prompt(const Tokenizer& tokenizer, std::string_view text, bool is_chat) {
    if (is_chat) {
        const Json message{{"role", "user"}, {"content", text}};
        return {ChatTemplate(tokenizer, local_time()).prompt(Json::array({message})), true};
    }
    TokenIds ids = tokenizer.prefix();
    std::ranges::copy(tokenizer.encode(text), std::back_inserter(ids));
    return {std::move(ids)};
}

TokenIds generate_text(const RunConfig& config, const Tokenizer& tokenizer, const Prompt& prompt,
                       std::int64_t count, const Sampling& sampling, const Backend& backend,
                       const std::function<void(const std::string&)>& show,
                       const Monitor& monitor) {
    if (prompt.ids.empty()) {
        reject("the prompt is empty, and the model needs a token to go on from");
    }
    Decoder decoder(config, backend, monitor);
    if (const auto [lowest, highest] = std::ranges::minmax(prompt.ids);
        lowest < 0 || highest >= decoder.vocabulary()) {
        reject("the prompt holds the token {}, but the model's run from 0 to {}",
               lowest < 0 ? lowest : highest, decoder.vocabulary() - 1);
    }
    TextStream stream(tokenizer);
    TokenIds all = prompt.ids;
    if (!prompt.is_chat) {
        const bool has_start =
            std::ranges::mismatch(tokenizer.prefix(), all).in1 == tokenizer.prefix().end();
        show(joined(std::span(all).subspan(has_start ? tokenizer.prefix().size() : 0), "",
                    [&](TokenId id) { return stream.add(id); }));
    }
    Random random(sampling.seed, "generation");
    for (std::int64_t done = 0; done < count; ++done) {
        monitor.report(done, count);
        all.push_back(draw_token(decoder.logits_after(all), sampling.temperature, random));
        if (tokenizer.is_end(all.back())) {
            break;
        }
        show(stream.add(all.back()));
    }
    show(stream.finish());
    return {all.begin() + std::ssize(prompt.ids), all.end()};
}

void generate_samples(const RunConfig& config, std::int64_t count, const Sampling& sampling,
                      const Backend& backend, const std::function<void(Tensor)>& take,
                      const Monitor& monitor) {
    const TrainingSettings training(config.model);
    const std::int64_t batch = std::min({count, training.batch, training.micro_batch});
    Session session =
        open_session(config, backend, monitor, [&](const Model& model, const Shape& input) {
            Lowering lowering = lower_for(model, batch, input);
            invert_flow(lowering);
            return std::vector{lowering};
        });
    const StepPlan& step = session.plan().steps.front();
    const ValueId latent = step.signature.inputs.front().value;
    const ValueId result = step.signature.outputs.front().prediction;
    const DataDescription description = config.model.description.value_or(DataDescription{});
    Random random(sampling.seed, "generation");
    Tensor noise(step.program.values[latent].type);
    for (std::int64_t done = 0; done < count; done += batch) {
        monitor.report(done, count);
        std::ranges::generate(noise.floats(), [&] {
            return static_cast<float>(sampling.temperature) * random.normal();
        });
        session.write(step, latent, noise);
        session.run(step);
        for (std::int64_t row = 0; row < std::min(batch, count - done); ++row) {
            Tensor sample(sample_of(step.program.values[result].type));
            session.read(step, result, sample, row);
            to_input_units(sample, description);
            take(std::move(sample).reshaped(without_batch(step.program.shape(result))));
        }
    }
}

}  // namespace tidemark
