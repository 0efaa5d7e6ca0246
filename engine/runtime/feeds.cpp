#include "engine/runtime/feeds.h"

#include <fmt/core.h>

#include "engine/compiler/updates.h"
#include "engine/support/random.h"

namespace tidemark {

Batch::Batch(const StepPlan& for_step)
    : step(&for_step),
      input(step->program.values[step->ports.input].type),
      target(step->program.values[step->ports.target].type) {}

void feed(Session& session, const Batch& batch, const TrainingSettings& settings,
          std::int64_t number) {
    const StepPlan& step = *batch.step;
    const Ports& ports = step.ports;
    session.write(step, ports.input, batch.input);
    session.write(step, ports.target, batch.target);
    if (ports.rates) {
        Tensor rates(step.program.values[*ports.rates].type);
        set_rates(rates, settings, number);
        session.write(step, *ports.rates, rates);
    }
    if (ports.noise) {
        Tensor key(step.program.values[*ports.noise].type);
        Random random(settings.seed, fmt::format("noise {}", number));
        for (std::int32_t& word : key.integers()) {
            word = static_cast<std::int32_t>(random.next());
        }
        session.write(step, *ports.noise, key);
    }
}

}  // namespace tidemark
