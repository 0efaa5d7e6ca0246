#include "engine/handover/import.h"

#include "engine/compiler/freeze.h"
#include "engine/exchange/safetensors.h"
#include "engine/handover/from_onnx/network.h"
#include "engine/handover/onnx/file.h"
#include "engine/model/model_file.h"
#include "engine/runtime/run_folder.h"
#include "engine/support/error.h"

namespace tidemark {

namespace {

handover::ImportedNetwork read_network(const std::filesystem::path& file, const Shape& input) {
    try {
        return handover::from_onnx(handover::read_onnx(file), input);
    } catch (const InputShapeNeeded& error) {
        throw InputShapeNeeded(file.string() + ": " + error.what());
    } catch (const InputError& error) {
        reject_at(file.string(), error);
    }
}

}  // namespace

Imported import_onnx(const std::filesystem::path& file, const std::filesystem::path& run,
                     const Shape& input, const Monitor& monitor) {
    RunFolder::check_vacant(run);
    handover::ImportedNetwork network = read_network(file, input);
    Model& model = network.model;
    model.name = file.stem();
    model.data["normalize"] = "none";

    Model frozen = within(file.string(), [&] { return freeze(model, nullptr); });
    frozen.description = DataDescription{.classes = network.classes};

    RunFolder(run, frozen, format_model(model), [&](const std::filesystem::path& folder) {
        save_safetensors(RunFolder::weights_in(folder), network.weights);
        monitor.check();  // the last moment at which the folder can be dropped
    }).flush_metrics();

    const Lowering lowering = lower(frozen, nullptr, Mode::prediction, 1);
    return {std::ssize(model.graph.nodes), lowering.parameters, lowering.blocks.front().output,
            lowering.blocks.back().output};
}

}  // namespace tidemark
