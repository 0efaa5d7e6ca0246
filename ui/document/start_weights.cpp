#include "ui/document/start_weights.h"

#include <utility>

#include "engine/analysis/memory_timeline.h"
#include "engine/runs/run_folder.h"
#include "engine/support/error.h"

namespace tidemark::ui {

void StartWeights::update(const WeightSource& source, const Lowering& lowering) {
    origins_.clear();
    read(source);
    if (source.file.empty() || !error_.empty()) {
        return;
    }
    for (const Instruction& instruction : lowering.program.instructions) {
        for (const ValueId id : instruction.inputs) {
            const Value& value = lowering.program.values[id];
            if (!is_weight(value.role)) {
                continue;
            }
            const auto given = types_.find(value.name);
            const Origin origin =
                given != types_.end() && given->second == value.type ? Origin::file : Origin::seed;
            for (const std::string_view path : enclosing_paths(instruction.origin.block)) {
                Origin& known = origins_.try_emplace(std::string(path), origin).first->second;
                known = known == origin ? origin : Origin::partly_file;
            }
        }
    }
}

void StartWeights::read(const WeightSource& source) {
    std::error_code ignored;
    const auto changed = std::filesystem::last_write_time(source.file, ignored);
    if (std::exchange(changed_, changed) == changed && source == source_) {
        return;
    }
    source_ = source;
    error_.clear();
    try {
        if (!source.file.empty()) {
            types_ = open_weights({.weights = weights_at(source.file), .renames = source.renames})
                         .types();
        }
    } catch (const InputError& error) {
        error_ = error.what();
    }
}

StartWeights::Origin StartWeights::origin_of(const std::string& block) const {
    const auto found = origins_.find(block);
    return found == origins_.end() ? Origin::none : found->second;
}

std::string StartWeights::name() const {
    return source_.file.parent_path().filename() / source_.file.filename();
}

}  // namespace tidemark::ui
