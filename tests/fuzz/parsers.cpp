#include "tests/fuzz/parsers.h"

#include <cstdlib>
#include <fstream>

#include <unistd.h>

#include "engine/analysis/weight_match.h"
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/compiler/compile.h"
#include "engine/compiler/frontend/freeze.h"
#include "engine/data/dataset.h"
#include "engine/interop/huggingface/image_processor.h"
#include "engine/interop/huggingface/labels.h"
#include "engine/interop/onnx/file.h"
#include "engine/interop/onnx/import/network.h"
#include "engine/io/images/exif.h"
#include "engine/io/images/image.h"
#include "engine/io/images/jpeg.h"
#include "engine/io/images/nifti.h"
#include "engine/io/images/tiff.h"
#include "engine/io/tokenizer/chat_template.h"
#include "engine/model/model_file.h"
#include "engine/runs/metrics_file.h"
#include "engine/runs/run_state.h"
#include "engine/support/error.h"

namespace tidemark::testing {
namespace {

namespace fs = std::filesystem;

/// Most readers take a path, so each input is written to one.
class InputFile {
public:
    InputFile(std::string_view name, std::string_view bytes) : path_(folder_ / name) {
        fs::create_directories(folder_);
        std::ofstream(path_, std::ios::binary) << bytes;
    }
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;
    ~InputFile() {
        std::error_code ignored;
        fs::remove_all(folder_, ignored);
    }

    const fs::path& path() const { return path_; }

private:
    fs::path folder_ = fs::temp_directory_path() / fmt::format("tidemark-fuzz-{}", ::getpid());
    fs::path path_;
};

void read_model(std::string_view text) {
    const Model model = parse_model(text);
    if (parse_model(format_model(model)) != model) {
        throw std::logic_error("the model changes when it is saved and read back");
    }
    analyze(model, nullptr);
}

void read_checkpoint(const fs::path& path) {
    WeightFile file(path);
    for (const auto& [name, type] : file.types()) {
        file.read(name, 0, Tensor(type).floats());
    }
    read_run_state(file);
}

void read_data(const fs::path& path, bool needs_targets) {
    DataSettings settings{Model{}};
    settings.path = path;
    const Dataset data = needs_targets ? load_dataset(settings) : load_inputs(settings);
    data.example(Split::training, 0);
}

/// For a model that scores each token, or else the whole text.
void read_text(const fs::path& path, bool per_position) {
    const Node head{.id = "head",
                    .type = "dense",
                    .sources = {"x"},
                    .properties = {{"features", "auto"}, {"per_position", per_position}}};
    DataSettings settings{
        Model{.graph = {{{.id = "x", .type = "input", .properties = {{"tokens", true}}},
                         head,
                         {.id = "out",
                          .type = "output",
                          .sources = {"head"},
                          .properties = {{"loss", "cross_entropy"}}}}}}};
    settings.path = path;
    load_dataset(settings).example(Split::training, 0);
}

void try_tokenizer(std::string_view file) {
    const Tokenizer tokenizer(TokenizerFiles{{"tokenizer.json", std::string(file)}});
    tokenizer.decode(tokenizer.encode("Ébb, ebb <s> 12\n\n潮 ebb"));
}

void try_chat_template(std::string_view source) {
    const Json messages = parse_json(
        R"([{"role": "user", "content": " Größe? "}, {"role": "assistant", "content": "ebb ü"}])");
    const ChatTemplate chat(Tokenizer(TokenizerFiles{{"chat_template.jinja", std::string(source)}}),
                            {});
    chat.prompt(messages);
    chat.encode(messages, 64);
}

/// A config.json, with the keys of a preprocessor_config.json among its own.
void try_published_config(std::string_view text) {
    const interop::Config config(parse_json(text));
    const interop::Family family = interop::find_family(config);
    interop::Network network = interop::build_network(
        family, config, interop::published_task(family, config),
        interop::count_labels(family, config), family.takes_text() ? Shape{8} : Shape{3, 33, 32});
    network.blocks.add("out", "output", {{"loss", "mse"}});
    for (const auto& [name, type] :
         weights_of(lower({.graph = network.blocks.graph()}, nullptr, Mode::prediction, 1))) {
        binding_of(network.blocks.bindings(), name).published_shape(type.shape);
    }
    interop::read_labels(family, config);
    if (!family.takes_text() && !config.has("architecture")) {
        interop::ImageProcessor::of_transformers(config, family).for_transformers();
    }
}

}  // namespace

void read_as(std::string_view format, std::string_view bytes) {
    if (format == "model") {
        read_model(bytes);
    } else if (format == "plan") {
        compile(parse_model(bytes), nullptr, CpuBackend(2));
    } else if (format == "tokenizer") {
        try_tokenizer(bytes);
    } else if (format == "config") {
        try_published_config(bytes);
    } else if (format == "jinja") {
        try_chat_template(bytes);
    } else if (format == "exif") {
        exif_orientation(bytes);
    } else if (format == "jpeg") {
        decode_jpeg(bytes, 1);
    } else if (format == "tiff") {
        without_palette(decode_tiff(std::string(bytes), Pages::volume));
    } else if (const InputFile file(fmt::format("train-images.{}", format), bytes);
               format == "safetensors") {
        read_checkpoint(file.path());
    } else if (format == "image") {
        without_palette(read_image(file.path(), Pages::first));
        may_be_transparent(file.path());
    } else if (format == "jsonl" || format == "txt") {
        read_text(file.path(), format == "txt");
    } else if (format == "metrics") {
        MetricsReader(file.path()).read();
    } else if (format == "onnx") {
        const interop::ConstantStore store;
        freeze(interop::from_onnx(interop::read_onnx(file.path(), store), {}, store).model,
               nullptr);
    } else if (format == "nii") {
        const ImageSettings settings{Properties{{"orientation", "LPS"}, {"spacing", 2}}};
        const Grid grid = read_nifti_grid(file.path());
        const Grid upright{{4, 4, 4}, true, {}, {{{0, 0, 1}, {0, 1, 0}, {1, 0, 0}}}};
        const Tensor volume = read_nifti(file.path());
        Regridding(grid, settings).forward(volume, true);
        is_same_grid(grid, upright);
    } else {
        read_data(file.path(), format == "csv" || format == "npz");
    }
}

}  // namespace tidemark::testing
