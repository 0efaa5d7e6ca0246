#pragma once

#include "engine/model/model.h"

namespace tidemark {

// A key names a setting, as "training.lr" does, or a block's property: "nodes.body.f.mix.channels".
// These throw an InputError for one that names nothing.

const PropertySpec& spec_of_key(const Model& model, std::string_view key);

/// What a user's text means there: JSON, or else the text itself. Empty for null, which restores
/// the default. Throws an InputError if it is no valid value.
std::optional<PropertyValue> parse_value(const PropertySpec& spec, std::string_view text);

/// Carries out KEY=VALUE.
void assign(Model& model, std::string_view assignment);

/// The assignments that give each output block that threshold.
std::vector<std::string> threshold_settings(const Model& model, std::string_view threshold);

/// Every key that the model has, the training settings first.
std::vector<std::string> keys_of(const Model& model);

}  // namespace tidemark
