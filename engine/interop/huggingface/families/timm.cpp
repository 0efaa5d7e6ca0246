#include "engine/interop/huggingface/families/timm.h"

#include <regex>

namespace tidemark::interop {

std::vector<std::string> parts_of_architecture(const Config& config, const char* pattern) {
    const std::string name = config.text("architecture");
    std::smatch parts;
    std::regex_match(name, parts, std::regex(pattern));
    return {parts.begin(), parts.end()};
}

Config timm_arguments(const Config& config, std::string_view pooling) {
    Config arguments = config.section("model_args");
    for (const char* key : {"num_classes", "in_chans"}) {
        arguments.has(key);  // the input and the head have these
    }
    if (!pooling.empty()) {
        arguments.choice("global_pool", {pooling});
    }
    return arguments;
}

double ramp(double rate, std::int64_t block, std::int64_t blocks) {
    return blocks < 2 ? 0 : rate * static_cast<double>(block) / static_cast<double>(blocks - 1);
}

}  // namespace tidemark::interop
