#include "engine/runs/provenance.h"

#include "engine/io/safetensors/safetensors.h"
#include "engine/runs/run_folder.h"
#include "engine/support/abridged_json.h"
#include "engine/support/json.h"

namespace tidemark {

Metadata format_provenance(const Provenance& provenance) {
    constexpr std::int64_t max_ids = 1'000'000;
    Json json{{"trained", provenance.is_trained}};
    if (provenance.description) {
        json["description"] = describe_as_json(*provenance.description);
    }
    if (!provenance.pretrained.empty()) {
        json["pretrained"] = provenance.pretrained;
    }
    const SampleLedger& ledger = provenance.ledger;
    if (ledger.empty() || ledger.trained.size() + ledger.held_out.size() > max_ids) {
        return as_metadata(one_line(json));
    }
    return [ledger, rest = one_line(json).substr(1)](const ChunkSink& write) {
        write(R"({"samples": )");
        write_ledger(ledger, write);
        write(", " + rest);
    };
}

Provenance read_provenance(const std::filesystem::path& weights) {
    const WeightFile file(weights);
    const std::string& metadata = file.metadata();
    Provenance provenance;
    within(weights.string() + ": its record of the training data", [&] {
        read_json(metadata.empty() ? "{}" : metadata, [&](const Json& json) {
            provenance.is_trained = json.value("trained", true);
            provenance.pretrained = json.value("pretrained", "");
            if (json.contains("description")) {
                provenance.description = parse_description(json.at("description"));
            }
            if (json.contains("samples")) {
                provenance.ledger = parse_ledger(json.at("samples"), *file.file());
            }
        });
    });
    if (const std::filesystem::path run = run_of(weights); !run.empty()) {
        provenance.ledger = provenance.ledger.empty() ? read_ledger(run) : provenance.ledger;
        provenance.description =
            provenance.description ? provenance.description : open_model(run).model.description;
    }
    return provenance;
}

std::filesystem::path run_of(const std::filesystem::path& weights) {
    const std::filesystem::path file = std::filesystem::absolute(weights);
    const std::filesystem::path folder = file.parent_path();
    std::error_code ignored;
    const bool is_of_run =
        (file == RunFolder::weights_in(folder) || file == RunFolder::best_in(folder)) &&
        RunFolder::holds_run(folder) &&
        std::filesystem::exists(RunFolder::source_in(folder), ignored);
    return is_of_run ? folder : "";
}

Renames renames_since(const std::filesystem::path& weights, const Model& model) {
    const std::filesystem::path run = run_of(weights);
    if (run.empty()) {
        return {};
    }
    Renames renames = find_renames(open_model(run).model.graph, model.graph);
    std::erase_if(renames, [types = WeightFile(weights).types()](const auto& entry) {
        const auto first = types.lower_bound(entry.first + ".");
        return first == types.end() || !is_within(first->first, entry.first);
    });
    return renames;
}

SampleLedger read_ledger(const std::filesystem::path& run) {
    const std::filesystem::path file = RunFolder::ledger_in(run);
    if (std::error_code ignored; !std::filesystem::exists(file, ignored)) {
        return {};
    }
    return within(file.string(), [&] {
        const RandomAccessFile opened(file);
        return read_json(read_abridged_json(opened, 0, opened.size()),
                         [&](const Json& json) { return parse_ledger(json, opened); });
    });
}

}  // namespace tidemark
