#include "engine/model/data_settings.h"

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "engine/support/error.h"
#include "engine/support/system_memory.h"

namespace tidemark {
namespace {

using Kind = PropertyKind;

constexpr double largest = 1e300;
constexpr std::string_view delimiters = ",;\t| :";
constexpr std::array<std::string_view, 6> delimiter_names{"comma", "semicolon", "tab",
                                                          "bar",   "space",     "colon"};

PropertySpecs general_specs() {
    return {
        {.name = "path",
         .kind = Kind::path,
         .help = "The data's file or folder, relative to the model file; or synthetic:shapes-2d or "
                 "synthetic:shapes-3d for generated images with masks.",
         .absent = "none"},
        {.name = "target",
         .kind = Kind::names,
         .help = "A table's column to predict, or a list of them. For other data, input makes each "
                 "sample its own target, as an autoencoder needs. For tokens, next trains each "
                 "position on the token after it.",
         .absent = "from the data"},
        {.name = "column",
         .kind = Kind::text,
         .help = "The column of a table, or the key of a JSONL file, that holds the text or names "
                 "the image files.",
         .absent = "from the data"},
        {.name = "tokenizer",
         .kind = Kind::path,
         .help = "A folder with a tokenizer.json, or that file, relative to the model file. It "
                 "turns text into an input's tokens.",
         .absent = "each byte is a token"},
        {.name = "validation",
         .kind = Kind::number,
         .help = "The share held out where the data brings no validation split; 0 for none.",
         .fallback = 0.1,
         .min = 0,
         .max = 0.99},
        {.name = "group",
         .kind = Kind::text,
         .help = "Keeps the samples of one group, such as a patient, on one side of the split. It "
                 "is a table's column, which is then no input; or, for files, a regular expression "
                 "that finds the group's name in each one's path.",
         .absent = "none"},
        {.name = "folds",
         .help = "Cuts the data into this many folds for cross-validation, and holds one out in "
                 "place of the validation share.",
         .absent = "none",
         .min = 2,
         .max = 1000},
        {.name = "fold", .help = "Which of those is held out, from 1.", .fallback = 1, .max = 1000},
        {.name = "normalize",
         .kind = Kind::choice,
         .help = "Standard gives each channel mean 0 and deviation 1 over the training split.",
         .fallback = "standard",
         .choices = {"standard", "none"}},
        {.name = "mean",
         .kind = Kind::numbers,
         .help = "With std, normalises by these, one for each channel, in place of measured ones.",
         .absent = "measured",
         .min = -largest,
         .max = largest},
        {.name = "std",
         .kind = Kind::numbers,
         .help = "The deviations that go with mean.",
         .absent = "measured",
         .min = 1 / largest,
         .max = largest},
        {.name = "normalize_targets",
         .kind = Kind::flag,
         .help = "Under mse and l1, trains on standardised targets and scales the outputs back.",
         .absent = "as normalize"},
        {.name = "augment",
         .kind = Kind::names,
         .help = "Random changes to training samples: flip mirrors left and right, flip_all "
                 "every axis; shift moves the image; turn makes quarter turns; intensity "
                 "changes contrast and brightness.",
         .absent = "none",
         .choices = {"flip", "flip_all", "shift", "turn", "intensity"}},
        {.name = "shift",
         .kind = Kind::number,
         .help = "How far augmentation shifts at most, as a share of each axis.",
         .fallback = 0.125,
         .min = 0,
         .max = 0.5},
        {.name = "intensity",
         .kind = Kind::number,
         .help = "How far augmentation changes contrast and brightness at most.",
         .fallback = 0.1,
         .min = 0,
         .max = 0.9},
        {.name = "fit",
         .kind = Kind::choice,
         .help = "How samples get the input's size. Images are resized; volumes with masks are "
                 "trained on in random patches and predicted in overlapping tiles.",
         .absent = "from the data",
         .choices = {"resize", "patches"}},
        {.name = "patches",
         .help = "How many patches an epoch takes from each sample.",
         .absent = "enough to cover it",
         .max = 100'000},
        {.name = "channels",
         .kind = Kind::choice,
         .help = "Which axis of an array's samples holds the channels.",
         .absent = "from the data",
         .choices = {"first", "last", "none"}},
        {.name = "pixels",
         .kind = Kind::choice,
         .help = "What an array holds. Scaled pixels run from 0 to 1, so integers are divided by "
                 "255 or 65,535; raw numbers stay as they are.",
         .absent = "from the data",
         .choices = {"scaled", "raw"}},
        {.name = "classes",
         .kind = Kind::names,
         .help = "The classes' names, in the order of the model's outputs.",
         .absent = "from the data"},
        {.name = "repeats",
         .kind = Kind::choice,
         .help = "What samples with equal inputs are: copies, which stay on one side of the split; "
                 "or independent, as the rows of a table with few possible values are.",
         .absent = "from the data",
         .choices = {"copies", "independent"}},
        {.name = "skip_unreadable",
         .kind = Kind::flag,
         .help = "Goes on without the files or rows that cannot be read. The first thousand are "
                 "still named.",
         .fallback = false},
    };
}

PropertySpecs table_specs() {
    return {
        {.name = "ignore",
         .kind = Kind::names,
         .help = "A table's columns to leave out.",
         .absent = "none"},
        {.name = "categorical",
         .kind = Kind::names,
         .help = "A table's columns to take as categories, whatever they look like.",
         .absent = "none"},
        {.name = "numeric",
         .kind = Kind::names,
         .help = "A table's columns to take as numbers, even if they look like ids.",
         .absent = "none"},
        {.name = "id",
         .kind = Kind::text,
         .help = "The column that names a table's rows. It is no input.",
         .absent = "from the data"},
        {.name = "header",
         .help = "The line with a table's column names; 0 for none.",
         .absent = "from the data",
         .min = 0},
        {.name = "footer",
         .help = "How many rows at a table's end are totals, and no samples.",
         .absent = "from the data",
         .min = 0},
        {.name = "encoding",
         .kind = Kind::text,
         .help = "A table's text encoding, such as windows-1250.",
         .absent = "from the data"},
        {.name = "delimiter",
         .kind = Kind::choice,
         .help = "What stands between a table's cells.",
         .absent = "from the data",
         .choices = {delimiter_names.begin(), delimiter_names.end()}},
        {.name = "dates",
         .kind = Kind::choice,
         .help = "How a table means a date such as 01/02/2024.",
         .absent = "from the data",
         .choices = {"day_first", "month_first"}},
        {.name = "decimal",
         .kind = Kind::choice,
         .help = "A table's decimal mark.",
         .absent = "from the data",
         .choices = {"point", "comma"}},
    };
}

/// A block's property. Unlike a setting, it has not been checked.
PropertyValue property_of(const Node* node, std::string_view name) {
    return node != nullptr && node->properties.contains(name) ? node->properties.find(name)->second
                                                              : PropertyValue();
}

/// Those that lead to an output, unless there is none yet.
std::vector<const Node*> used_inputs(const Graph& graph) {
    std::vector<const Node*> inputs = graph.of_type("input");
    if (const std::vector<const Node*> outputs = graph.of_type("output"); inputs.size() > 1) {
        std::set<std::string, std::less<>> used;
        for (const Node* output : outputs) {
            used.merge(upstream_of(graph, output->id));
        }
        std::erase_if(inputs, [&](const Node* input) {
            return !outputs.empty() && !used.contains(input->id);
        });
    }
    return inputs;
}

const Node* first_of(const std::vector<const Node*>& nodes) {
    return nodes.empty() ? nullptr : nodes.front();
}

Shape stated_input(const Node* input) {
    const PropertyValue shape = property_of(input, "shape");
    return find_fault({.kind = Kind::shape}, shape) ? Shape{} : shape.shape();
}

std::optional<std::int64_t> stated_vocabulary(const Graph& graph, const Node* input) {
    for (const Node* embedding : graph.of_type("embedding")) {
        if (const PropertyValue size = property_of(embedding, "vocabulary");
            input != nullptr && embedding->sources == std::vector{input->id} &&
            !find_fault({.max = max_vocabulary}, size)) {
            return size.integer();
        }
    }
    return std::nullopt;
}

bool leads_to_window(const Graph& graph, std::string_view source) {
    return std::ranges::any_of(graph.nodes, [&](const Node& node) {
        if (std::ranges::count(node.sources, source) == 0) {
            return false;
        }
        return node.properties.contains("kernel") || node.type == "space_to_depth" ||
               node.type == "pad" || node.type == "crop" ||
               (!node.lists.empty() && leads_to_window(node.lists.begin()->second, list_input));
    });
}

std::vector<std::string> stated_names(const PropertyView& data, std::string_view name) {
    return data.get(name, &PropertyValue::names).value_or(std::vector<std::string>{});
}

Augmentation stated_augmentation(const PropertyView& data) {
    const auto has = [names = stated_names(data, "augment")](std::string_view name) {
        return std::ranges::count(names, name) > 0;
    };
    const auto amount = [&](std::string_view name) { return has(name) ? data[name].number() : 0; };
    return {has("flip"), has("flip_all"), has("turn"), amount("shift"), amount("intensity")};
}

Normalization stated_normalization(const PropertyView& data) {
    const auto numbers = [&](std::string_view name) {
        return data.get(name, &PropertyValue::numbers).value_or(std::vector<double>{});
    };
    return {numbers("mean"), numbers("std")};
}

/// Fine-tuning may be on data of any other kind, so only the preparation of images carries over.
Properties with_described(Properties settings, const DataDescription* description,
                          bool fine_tunes) {
    if (description != nullptr) {
        const PropertySpecs images = preparation_specs();
        Properties described = description->settings;
        forget_file_layout(described);
        for (const auto& setting : described) {
            if (!fine_tunes || find_spec(images, setting.first) != nullptr) {
                settings.insert(setting);
            }
        }
    }
    return settings;
}

/// For a further input or output: without the settings that tell of the first.
Properties for_others(Properties data) {
    for (const char* key : {"target", "column", "classes", "class_values", "ignore_labels", "mean",
                            "std", "channels", "pixels", "augment", "group", "fit"}) {
        data.erase(key);
    }
    return data;
}

bool is_per_position(const Node& dense) {
    const auto stated = dense.properties.find("per_position");
    return stated != dense.properties.end() && stated->second == true;
}

Head::Range range_of(const PropertyValue& activation) {
    if (activation == "sigmoid" || activation == "tanh" || activation == "relu6" ||
        activation == "hardsigmoid") {
        return Head::Range::bounded;
    }
    return activation.is<std::string>() && activation != "none" ? Head::Range::positive
                                                                : Head::Range::any;
}

}  // namespace

const Section& data_section() {
    static const Section section = [] {
        Section whole{"data", &Model::data};
        for (const PropertySpecs& part : {general_specs(), image_specs(), table_specs()}) {
            whole.specs.insert(whole.specs.end(), part.begin(), part.end());
        }
        return whole;
    }();
    return section;
}

std::string_view delimiter_name(char delimiter) {
    return delimiter_names.at(delimiters.find(delimiter));
}

void forget_file_layout(Properties& data) {
    for (const char* key : {"header", "footer", "encoding", "delimiter", "decimal", "dates"}) {
        data.erase(key);
    }
}

TableSettings::TableSettings(const PropertyView& data)
    : ignored(stated_names(data, "ignore")),
      categorical(stated_names(data, "categorical")),
      numeric(stated_names(data, "numeric")),
      id(data.get("id", &PropertyValue::text).value_or("")),
      header(data.get("header", &PropertyValue::integer)),
      footer(data.get("footer", &PropertyValue::integer)),
      encoding(data.get("encoding", &PropertyValue::text).value_or("")),
      delimiter(data.get("delimiter",
                         [&](const PropertyValue& name) {
                             return delimiters.at(std::ranges::find(delimiter_names, name.text()) -
                                                  delimiter_names.begin());
                         })),
      decimal_mark(data.get("decimal",
                            [](const PropertyValue& mark) { return mark == "comma" ? ',' : '.'; })),
      date_order(data.choice<DateOrder>("dates")) {}

Head::Head(const Model& model, const Node* output)
    : is_flow(property_of(output, "loss") == "flow") {
    const Node* node = output;
    if (const PropertyValue loss = property_of(node, "loss");
        loss == "mse" || loss == "l1" || is_flow) {
        targets = Targets::values;
    } else if (loss == "binary_cross_entropy") {
        targets = Targets::probabilities;
        balances_labels = property_of(node, "class_weights") == "balanced";
    }
    // Back to the last block that sets its own width. The count guards against a cycle.
    const Graph* graph = &model.graph;
    for (int left = 100; node != nullptr && left > 0; --left) {
        range = std::max({range, range_of(property_of(node, "activation")),
                          range_of(property_of(node, "function"))});
        if ((node->type == "dense" && !is_per_position(*node)) || node->type == "flatten" ||
            node->type == "global_avg_pool" || node->type == "select" || node->type == "lstm1to0") {
            has_positions = false;
        }
        for (const char* key : {"features", "channels"}) {
            if (node->properties.contains(key)) {
                const PropertyValue width = property_of(node, key);
                size = width.is<std::int64_t>() ? std::optional(width.integer()) : std::nullopt;
                has_positions = has_positions.value_or(true);
                return;
            }
        }
        if (const auto list = node->lists.find("nodes"); list != node->lists.end()) {
            graph = &list->second;
            node = graph->find(graph->result);
        } else {
            node = node->sources.size() == 1 ? graph->find(node->sources.front()) : nullptr;
        }
    }
}

DataSettings::DataSettings(const Model& model, Use use)
    : DataSettings(model,
                   {first_of(used_inputs(model.graph)), first_of(model.graph.of_type("output")),
                    model.description ? &*model.description : nullptr},
                   use) {
    const std::vector<const Node*> inputs = used_inputs(model.graph);
    const std::vector<const Node*> outputs = model.graph.of_type("output");
    if (inputs.empty() || outputs.empty() || inputs.size() + outputs.size() == 2) {
        return;
    }
    input_block = inputs.front()->id;
    output_block = outputs.front()->id;
    Model rest = model;
    rest.data = for_others(model.data);
    const auto add = [&](const Node& block) -> DataSettings& {
        const DataDescription* own = description ? &description->of(block.id) : nullptr;
        const Ends ends{block.type == "input" ? &block : nullptr,
                        block.type == "output" ? &block : nullptr,
                        own != nullptr && own->block == block.id ? own : nullptr};
        DataSettings& added = others.emplace_back(DataSettings(rest, ends, use));
        added.skips_unreadable = false;  // the first field has left out what any cannot read
        return added;
    };
    for (const Node* other : std::span(inputs).subspan(1)) {
        add(*other).input_block = other->id;
    }
    for (const Node* other : std::span(outputs).subspan(1)) {
        if (!Head(model, other).is_flow) {
            DataSettings& added = add(*other);
            added.output_block = other->id;
            added.normalize = false;
            added.pixels = Pixels::raw;
            added.channels = ChannelAxis::first;
        }
    }
}

DataSettings::DataSettings(const Model& model, const Ends& ends, Use use)
    : DataSettings(model, ends,
                   {data_section().specs, with_described(model.data, ends.description,
                                                         use == Use::fine_tuning && !model.frozen)},
                   use == Use::fine_tuning && !model.frozen) {
    may_rescale = use == Use::fine_tuning;
}

DataSettings::DataSettings(const Model& model, const Ends& ends, const PropertyView& data,
                           bool fine_tunes)
    : path(data_path(model)),
      tokenizer(tokenizer_path(model)),
      targets(stated_names(data, "target")),
      group(data.get("group", &PropertyValue::text).value_or("")),
      column(data.get("column", &PropertyValue::text).value_or("")),
      input(stated_input(ends.input)),
      has_tokens(ends.input != nullptr && ends.input->properties.contains("tokens") &&
                 property_of(ends.input, "tokens") == true),
      expects_image(ends.input != nullptr &&
                    (input.size() > 2 || leads_to_window(model.graph, ends.input->id))),
      vocabulary(stated_vocabulary(model.graph, ends.input)),
      fit(data.choice("fit", Fit::resize)),
      channels(data.choice<ChannelAxis>("channels")),
      pixels(data.choice<Pixels>("pixels")),
      patches(data.get("patches", &PropertyValue::integer)),
      repeats(data.choice<Repeats>("repeats")),
      classes(stated_names(data, "classes")),
      normalization(stated_normalization(data)),
      validation(data["validation"].number()),
      folds(data.get("folds", &PropertyValue::integer)),
      fold(data["fold"].integer()),
      normalize(data["normalize"] == "standard"),
      normalize_targets(data.get("normalize_targets", &PropertyValue::flag).value_or(normalize)),
      skips_unreadable(data["skip_unreadable"].flag()),
      balances_classes(training_section().view(model)["sampling"] == "balanced"),
      shuffles(training_section().view(model)["shuffle"].flag() || balances_classes),
      seed(training_section().view(model)["seed"].integer()),
      limit(memory_limit(model)),
      augmentation(stated_augmentation(data)),
      table(data),
      images(data),
      head(model, ends.output),
      description(ends.description == nullptr ? std::nullopt : std::optional(*ends.description)),
      is_fine_tuning(fine_tunes) {
    std::erase(targets, "");
    if (input.empty() && description && !is_fine_tuning) {
        input = description->input;
    }
    if (has_tokens) {
        normalize = false;
        pixels = Pixels::raw;
    }
}

std::string DataSettings::synthetic() const {
    return is_synthetic(path.native()) ? path.string().substr(synthetic_prefix.size()) : "";
}

Bytes DataSettings::memory_share() const {
    return data_share(limit ? *limit : resident_memory() + available_memory());
}

bool DataSettings::exists() const {
    std::error_code ignored;
    return is_synthetic(path.native()) || std::filesystem::exists(path, ignored);
}

}  // namespace tidemark
