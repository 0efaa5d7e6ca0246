#include "engine/interop/pytorch/settings_file.h"

#include <algorithm>
#include <set>

#include "engine/blocks/catalogue.h"
#include "engine/compiler/frontend/lower.h"
#include "engine/model/data_settings.h"
#include "engine/model/property_text.h"
#include "engine/support/json.h"

namespace tidemark::interop {

namespace {

/// `changed` gains the names of those that are not at their default.
Json with_defaults(std::string_view section, const PropertySpecs& specs, const Properties& stated,
                   Json& changed) {
    Json values = Json::object();
    for (const PropertySpec& spec : specs) {
        const PropertyValue* value = PropertyView(specs, stated).find(spec.name);
        values[std::string(spec.name)] = value == nullptr ? Json() : to_json_value(*value);
        if (value != nullptr && *value != spec.fallback) {
            changed.push_back(fmt::format("{}.{}", section, spec.name));
        }
    }
    return values;
}

/// By their names in PyTorch, the layers whose weights do not train.
std::set<std::string> frozen_layers(const Model& model) {
    std::set<std::string> untrained;
    std::set<std::string> trained;
    const Lowering lowering = lower(model, nullptr, Mode::prediction, 1);
    for (const Value& value : lowering.program.values) {
        if (is_weight(value.role)) {
            (value.role == Role::parameter ? trained : untrained)
                .insert(value.name.substr(0, value.name.rfind('.')));
        }
    }
    std::erase_if(untrained, [&](const std::string& layer) { return trained.contains(layer); });
    return untrained;
}

/// Those that are not 1, by the weight's name.
Json rate_factors(const Model& model) {
    Json factors = Json::object();
    const Lowering lowering = lower(model, nullptr, Mode::prediction, 1);
    for (const Value& value : lowering.program.values) {
        if (value.role == Role::parameter && value.rate_factor != 1) {
            factors[value.name] = value.rate_factor;
        }
    }
    return factors;
}

}  // namespace

std::string format_training_settings(const Model& model) {
    Json settings;
    Json changed = Json::array();
    const Node& output = *std::ranges::find(model.graph.nodes, "output", &Node::type);
    settings["output"] =
        with_defaults("output", find_block(output.type)->properties, output.properties, changed);
    for (const Section* section : all_sections()) {
        settings[std::string(section->name)] =
            with_defaults(section->name, section->specs, model.*section->stated, changed);
    }
    const DataDescription description = model.description.value_or(DataDescription{});
    for (const auto& [name, value] : description.settings) {
        settings["data"][name] = to_json_value(value);
    }
    settings["description"] = describe_as_json(description);
    settings["changed"] = changed;
    settings["frozen_layers"] = frozen_layers(model);
    settings["lr_factors"] = rate_factors(model);
    settings["targets_input"] = DataSettings(model).targets_input() && description.columns.empty();
    settings["tokens"] = DataSettings(model).has_tokens;
    settings["targets_next"] = DataSettings(model).targets_next();
    // A batch norm cannot train on one value for each channel.
    settings["least_batch"] =
        has_errors(lower(model, nullptr, Mode::training, 1).diagnostics) ? 2 : 1;
    return settings.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace tidemark::interop
