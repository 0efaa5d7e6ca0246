#include "engine/ir/uses.h"

namespace tidemark {

std::vector<Uses> find_uses(const Program& program) {
    std::vector<Uses> uses(program.values.size());
    for (std::size_t time = 0; time < program.instructions.size(); ++time) {
        for (const ValueId id : program.instructions[time].inputs) {
            uses[id].readers.push_back(time);
        }
        for (const ValueId id : program.instructions[time].outputs) {
            uses[id].writer = time;
        }
    }
    for (const ValueId id : program.results) {
        uses[id].readers.push_back(program.instructions.size());
    }
    return uses;
}

}  // namespace tidemark
