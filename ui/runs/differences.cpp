#include "ui/runs/differences.h"

#include "engine/blocks/catalogue.h"
#include "engine/model/property_text.h"
#include "engine/model/settings.h"
#include "engine/support/text.h"

namespace tidemark::ui {

namespace {

void compare_texts(std::vector<Difference>& found, std::string what, std::string first,
                   std::string second) {
    if (first != second) {
        found.push_back({std::move(what), std::move(first), std::move(second)});
    }
}

void compare_properties(std::vector<Difference>& found, const std::string& owner,
                        const PropertySpecs& specs, const Properties& first,
                        const Properties& second) {
    for (const PropertySpec& spec : specs) {
        compare_texts(found, owner + "." + std::string(spec.name), shown_text({specs, first}, spec),
                      shown_text({specs, second}, spec));
    }
}

void compare_lists(std::vector<Difference>& found, const std::string& prefix, const Graph& first,
                   const Graph& second) {
    for (const Node& node : first.nodes) {
        const std::string path = prefix + node.id;
        const Node* other = second.find(node.id);
        const Block* block = find_block(node.type);
        compare_texts(found, path, node.type, other == nullptr ? "—" : other->type);
        if (other == nullptr || other->type != node.type || block == nullptr) {
            continue;
        }
        compare_properties(found, path, block->properties, node.properties, other->properties);
        compare_texts(found, path + ".from", joined(node.sources, ", "),
                      joined(other->sources, ", "));
        for (const std::string_view key : block->lists) {
            // A list that is left out is a copy of the first.
            const auto list_of = [&](const Node& owner) {
                return owner.lists.contains(key) ? owner.lists.find(key) : owner.lists.begin();
            };
            if ((node.lists.contains(key) || other->lists.contains(key)) && !node.lists.empty() &&
                !other->lists.empty()) {
                compare_lists(found, list_prefix(path, key), list_of(node)->second,
                              list_of(*other)->second);
            }
        }
    }
    for (const Node& node : second.nodes) {
        if (first.find(node.id) == nullptr) {
            found.push_back({prefix + node.id, "—", node.type});
        }
    }
    compare_texts(found, prefix + "result", first.result, second.result);
}

}  // namespace

std::vector<Difference> find_differences(const Model& first, const Model& second) {
    std::vector<Difference> found;
    for (const Section* section : all_sections()) {
        compare_properties(found, std::string(section->name), section->specs,
                           first.*section->stated, second.*section->stated);
    }
    compare_lists(found, "", first.graph, second.graph);
    return found;
}

std::vector<Difference> find_differences(const RunRecord& first, const RunRecord& second) {
    std::vector<Difference> found = find_differences(first.model, second.model);
    const auto origin_of = [](const std::filesystem::path& weights) -> std::string {
        return weights.empty() ? "the seed" : weights.parent_path().filename() / weights.filename();
    };
    if (first.started_from != second.started_from) {
        found.insert(found.begin(), {"started from", origin_of(first.started_from),
                                     origin_of(second.started_from)});
    }
    return found;
}

}  // namespace tidemark::ui
