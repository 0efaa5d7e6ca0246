#include "ui/runs/setting_columns.h"

#include "engine/blocks/catalogue.h"
#include "engine/model/settings.h"

namespace tidemark::ui {

namespace {

void add_stated(StatedSettings& found, const std::string& owner, const PropertySpecs& specs,
                const Properties& properties) {
    auto& own = found[owner];
    for (const auto& [name, value] : properties) {
        if (const PropertySpec* spec = find_spec(specs, name);
            spec != nullptr && value != spec->fallback) {
            own[spec] = value;
        }
    }
}

void add_stated(StatedSettings& found, const std::string& prefix, const Graph& graph) {
    for (const Node& node : graph.nodes) {
        if (const Block* block = find_block(node.type)) {
            add_stated(found, prefix + node.id, block->properties, node.properties);
        }
        for (const auto& [key, list] : node.lists) {
            add_stated(found, list_prefix(prefix + node.id, key), list);
        }
    }
}

}  // namespace

StatedSettings stated_settings(const Model& model) {
    StatedSettings found;
    for (const Section* section : all_sections()) {
        add_stated(found, std::string(section->name), section->specs, model.*section->stated);
    }
    add_stated(found, "nodes.", model.graph);
    return found;
}

std::optional<PropertyValue> SettingColumn::value_in(const StatedSettings& settings) const {
    const auto own = settings.find(owner);
    if (own == settings.end()) {
        return std::nullopt;
    }
    const auto stated = own->second.find(spec);
    return stated != own->second.end() ? stated->second
                                       : spec->fallback.value_or(std::string(spec->absent));
}

std::vector<SettingColumn> differing_settings(std::span<const StatedSettings* const> models) {
    struct Values {
        const PropertyValue* first = nullptr;
        /// How many models state that one.
        std::size_t count = 0;
    };
    struct Owner {
        std::size_t models = 0;
        std::map<const PropertySpec*, Values> properties;
    };
    std::map<std::string_view, Owner> owners;
    for (const StatedSettings* model : models) {
        for (const auto& [name, properties] : *model) {
            Owner& owner = owners[name];
            ++owner.models;
            for (const auto& [spec, value] : properties) {
                Values& values = owner.properties.try_emplace(spec, &value).first->second;
                values.count += *values.first == value ? 1 : 0;
            }
        }
    }
    std::vector<SettingColumn> columns;
    for (const auto& [name, owner] : owners) {
        for (const auto& [spec, values] : owner.properties) {
            if (values.count < owner.models) {
                columns.push_back({std::string(name), spec});
            }
        }
    }
    std::ranges::stable_sort(columns, {}, [](const SettingColumn& column) {
        return std::pair(column.owner.starts_with("nodes."), column.owner != "training");
    });
    return columns;
}

}  // namespace tidemark::ui
