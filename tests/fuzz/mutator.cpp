#include <algorithm>
#include <array>

#include "engine/blocks/catalogue.h"
#include "engine/model/settings.h"
#include "engine/support/json.h"
#include "engine/support/random.h"

// Changed bytes seldom leave a model file that parses, so most changes to one are made to its JSON.

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed);
// NOLINTEND(readability-identifier-naming)

using namespace tidemark;

namespace {

template <class Items>
const auto& pick(const Items& items, Random& random) {
    return items[random.below(std::ssize(items))];
}

Json awkward_value(Random& random) {
    static const Json values =
        parse_json(R"([0, 1, 2, 3, 7, -1, 0.5, 64, 65536, 1000000, 1073741824,
        9223372036854775807, 1e300, true, null, "", "auto", "same", "in", "in*2", "in*1073741824", [], {}])");
    Json value = pick(values, random);
    if (random.below(4) == 0) {
        value = Json::array({value});
        for (std::int64_t more = random.below(4); more > 0; --more) {
            value.push_back(awkward_value(random));
        }
    }
    return value;
}

void set_any(Json& object, const PropertySpecs& specs, Random& random) {
    if (!specs.empty()) {
        const PropertySpec& spec = pick(specs, random);
        object[spec.name] =
            spec.choices.empty() ? awkward_value(random) : Json(pick(spec.choices, random));
    }
}

void collect_parts(Json& json, std::vector<Json*>& parts) {
    parts.push_back(&json);
    if (json.is_structured()) {
        for (Json& part : json) {
            collect_parts(part, parts);
        }
    }
}

void change_model(Json& model, Random& random) {
    std::vector<Json*> parts;
    collect_parts(model, parts);
    Json& part = *pick(parts, random);
    if (&part == &model) {
        const Section& section = *pick(all_sections(), random);
        set_any(model[section.name], section.specs, random);
    } else if (const Block* block =
                   part.is_object() ? find_block(part.value("type", "")) : nullptr) {
        if (random.below(4) == 0) {
            block = &pick(catalogue(), random);
            part = {{"id", part["id"]}, {"type", block->type}};
        }
        set_any(part, block->properties, random);
    } else {
        part = random.below(4) == 0 ? *pick(parts, random) : awkward_value(random);
    }
}

/// Empty if the text is no model, or the change does not suit it.
std::string changed_model(std::string_view text, Random& random) {
    try {
        Json model = parse_json(text);
        change_model(model, random);
        return model.dump();
    } catch (const std::exception&) {
        return {};
    }
}

}  // namespace

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                    unsigned seed) {
    Random random(seed, "mutation");
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    const std::string changed =
        text.starts_with('{') && random.below(8) > 0 ? changed_model(text, random) : "";
    if (changed.empty() || changed.size() > room) {
        return LLVMFuzzerMutate(data, size, room);
    }
    std::ranges::copy(changed, data);
    return changed.size();
}
