#pragma once

#include <map>
#include <span>
#include <string>

#include "engine/model/model.h"

namespace tidemark::ui {

/// What a model states that is not the default: by section or block, and then by property.
using StatedSettings = std::map<std::string, std::map<const PropertySpec*, PropertyValue>>;

StatedSettings stated_settings(const Model& model);

struct SettingColumn {
    /// "training", or "nodes.body".
    std::string owner;
    const PropertySpec* spec = nullptr;

    /// "training.lr".
    std::string key() const { return owner + "." + std::string(spec->name); }
    /// The default if it is not stated, and empty if the model has no such block.
    std::optional<PropertyValue> value_in(const StatedSettings& settings) const;

    bool operator==(const SettingColumn&) const = default;
};

/// The settings, and then the blocks' properties, that differ among the models that have them.
std::vector<SettingColumn> differing_settings(std::span<const StatedSettings* const> models);

}  // namespace tidemark::ui
