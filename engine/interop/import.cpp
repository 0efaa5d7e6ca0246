#include "engine/interop/import.h"

#include "engine/compiler/frontend/freeze.h"
#include "engine/interop/onnx/file.h"
#include "engine/interop/onnx/import/network.h"
#include "engine/io/safetensors/safetensors.h"
#include "engine/model/model_file.h"
#include "engine/runs/run_folder.h"
#include "engine/support/error.h"

namespace tidemark {

namespace {

interop::ImportedNetwork read_network(const std::filesystem::path& file, const Shape& input) {
    try {
        return interop::from_onnx(interop::read_onnx(file), input);
    } catch (const InputShapeNeeded& error) {
        throw InputShapeNeeded(file.string() + ": " + error.what());
    } catch (const InputError& error) {
        reject_at(file.string(), error);
    }
}

Shape input_of(const Model& model) {
    return model.graph.nodes.front().properties.at("shape").shape();
}

bool takes_colour_images(const Model& model) {
    const Shape input = input_of(model);
    return input.size() == 3 && input.front() == 3;
}

/// Sets the model's `data` keys, and returns the normalisation that they state.
Normalization set_preprocessing(Model& model, Preprocessing preprocessing) {
    if (preprocessing == Preprocessing::none) {
        model.data["normalize"] = "none";
        return {};
    }
    if (!takes_colour_images(model)) {
        reject("ImageNet's preprocessing is for images of [3, H, W], but its input is {}",
               to_string(input_of(model)));
    }
    Normalization imagenet{{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
    model.data["normalize"] = "standard";
    model.data["crop"] = 0.875;
    model.data["mean"] = PropertyValue::List(imagenet.mean.begin(), imagenet.mean.end());
    model.data["std"] = PropertyValue::List(imagenet.deviation.begin(), imagenet.deviation.end());
    return imagenet;
}

std::vector<std::string> notes_on(const interop::ImportedNetwork& network,
                                  Preprocessing preprocessing) {
    std::vector<std::string> notes;
    if (preprocessing == Preprocessing::none && !network.is_own_export) {
        notes.emplace_back(
            "An ONNX file holds no preprocessing, so samples reach this network as they are: "
            "pixels from 0 to 1, resized without a crop, and not normalised.");
        if (takes_colour_images(network.model)) {
            notes.emplace_back(
                "If it was trained on ImageNet, import it with --preprocessing imagenet.");
        }
    }
    if (preprocessing == Preprocessing::imagenet) {
        notes.emplace_back(
            "Images are resized bilinearly and cropped to 0.875, as is usual. If the publisher's "
            "differ, set 'crop' and 'interpolation'.");
    }
    const Properties& output = network.model.graph.nodes.back().properties;
    notes.push_back(fmt::format("Its loss is {}{}.", output.at("loss").text(),
                                output.contains("probabilities")
                                    ? ", on the logits before its last step; predictions are "
                                      "probabilities, as the file's are"
                                    : ""));
    return notes;
}

}  // namespace

Imported import_onnx(const std::filesystem::path& file, const std::filesystem::path& run,
                     const Shape& input, const Monitor& monitor, Preprocessing preprocessing) {
    RunFolder::check_vacant(run);
    interop::ImportedNetwork network = read_network(file, input);
    Model& model = network.model;
    model.name = file.stem();
    if (preprocessing == Preprocessing::imagenet && network.is_own_export) {
        reject("{}: is Tidemark's own export, and brings its preprocessing along", file.string());
    }
    if (preprocessing == Preprocessing::undecided) {
        if (!network.is_own_export && takes_colour_images(model)) {
            throw PreprocessingNeeded(file.string() + ": does not say how its images are prepared");
        }
        preprocessing = Preprocessing::none;
    }
    const Normalization normalization =
        within(file.string(), [&] { return set_preprocessing(model, preprocessing); });

    Model frozen = within(file.string(), [&] { return freeze(model, nullptr); });
    frozen.description = DataDescription{
        .input = input_of(frozen), .normalization = normalization, .classes = network.classes};

    RunFolder(run, frozen, format_model(model), [&](const std::filesystem::path& folder) {
        save_safetensors(RunFolder::weights_in(folder), network.weights);
        monitor.check();  // the last moment at which the folder can be dropped
    }).flush_metrics();

    const Lowering lowering = lower(frozen, nullptr, Mode::prediction, 1);
    return {std::ssize(model.graph.nodes), lowering.parameters, lowering.blocks.front().output,
            lowering.blocks.back().output, notes_on(network, preprocessing)};
}

}  // namespace tidemark
