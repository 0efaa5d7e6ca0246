#include "engine/runs/trace.h"

#include <cmath>

#include "engine/analysis/memory_timeline.h"
#include "engine/support/json.h"

namespace tidemark {

namespace {

/// In the order of Phase.
constexpr std::array phase_names{"forward", "recompute", "backward", "update"};

Json trace_event(const std::string& name, const char* type, double microseconds, Json arguments) {
    return {{"name", name}, {"ph", type}, {"ts", microseconds},
            {"pid", 1},     {"tid", 1},   {"args", std::move(arguments)}};
}

}  // namespace

std::string format_trace(const StepProfile& profile) {
    Json events = Json::array();
    double now = 0;
    Json held;
    for (const auto& [timeline, milliseconds] : profile.parts) {
        std::vector<std::vector<Bytes>> live(buffer_kind_names.size());
        for (std::size_t kind = 0; kind < live.size(); ++kind) {
            live[kind] = live_bytes(*timeline, static_cast<BufferKind>(kind));
        }
        for (std::size_t place = 0; place < milliseconds.size(); ++place) {
            for (std::size_t kind = 0; kind < live.size(); ++kind) {
                held[std::string(buffer_kind_names.at(kind))] = live[kind][place];
            }
            events.push_back(trace_event("memory", "C", now, held));

            // Eighths of a microsecond add up exactly, so no reader sees two kernels overlap.
            const double duration = std::max(std::round(8000 * milliseconds[place]), 1.0) / 8;
            const TimelineEntry& entry = timeline->instructions[place];
            Json& kernel =
                events.emplace_back(trace_event(entry.ops, "X", now, {{"block", entry.instance}}));
            kernel["cat"] = phase_names.at(static_cast<std::size_t>(entry.phase));
            kernel["dur"] = duration;
            now += duration;
        }
    }
    events.push_back(trace_event("memory", "C", now, held));
    return Json{{"traceEvents", std::move(events)}, {"displayTimeUnit", "ms"}}.dump() + "\n";
}

}  // namespace tidemark
