#pragma once

#include "engine/model/image_settings.h"
#include "engine/model/settings.h"

namespace tidemark {

/// Which axis of an array's samples holds the channels.
enum class ChannelAxis { first, last, none };

/// What an array's numbers are.
enum class Pixels {
    /// From 0 to 1; integers are divided by the most that their depth holds.
    scaled,
    raw,
};

/// What samples with equal inputs are.
enum class Repeats { copies, independent };

struct Augmentation {
    /// Along the last axis, or along every one.
    bool flips_width = false;
    bool flips_all = false;
    bool turns = false;
    /// The furthest shift, as a share of each axis.
    double shift = 0;
    /// The largest change of contrast and of brightness.
    double intensity = 0;

    bool operator==(const Augmentation&) const = default;
};

/// What is empty is left to the file.
struct TableSettings {
    explicit TableSettings(const PropertyView& data);

    std::vector<std::string> ignored;
    /// The columns of the model's other inputs and outputs.
    std::vector<std::string> taken;
    std::vector<std::string> categorical;
    std::vector<std::string> numeric;
    /// The column that names the rows.
    std::string id;
    /// Its line, or 0 for none.
    std::optional<std::int64_t> header;
    /// How many rows at the end are no samples.
    std::optional<std::int64_t> footer;
    std::string encoding;
    std::optional<char> delimiter;
    /// '.' or ','.
    std::optional<char> decimal_mark;
    std::optional<DateOrder> date_order;

    bool operator==(const TableSettings&) const = default;
};

/// As the `delimiter` setting spells it.
std::string_view delimiter_name(char delimiter);

/// Drops the settings that tell of one file's layout, and so would misread another file.
void forget_file_layout(Properties& data);

/// What the end of a network can put out, which decides how it is given its targets.
struct Head {
    /// `output` may be null.
    Head(const Model& model, const Node* output);

    enum class Range { any, positive, bounded };

    Targets targets = Targets::classes;
    /// Its channels, unless they are left to the data.
    std::optional<std::int64_t> size;
    Range range = Range::any;
    /// Whether it answers for each position. Empty if its last blocks do not tell.
    std::optional<bool> has_positions;
    /// Whether its loss weighs positive targets by how rare they are.
    bool balances_labels = false;
    bool is_flow = false;

    bool operator==(const Head&) const = default;
};

/// A model's `data` section as typed values, with its description behind what it leaves open.
struct DataSettings {
    enum class Use {
        /// Data that departs from the description is refused.
        as_described,
        /// Training goes on from other weights, and keeps what still fits of their description.
        fine_tuning,
    };

    explicit DataSettings(const Model& model, Use use = Use::as_described);

    /// The name of the generated data; empty for data on disk.
    std::string synthetic() const;
    /// Whether there is anything at the path.
    bool exists() const;
    /// How much each of the data's stores may keep in memory, under the limit as it is now.
    Bytes memory_share() const;
    /// Whether each sample is to be its own target. In a table, that is only a column's name.
    bool targets_input() const { return targets == std::vector<std::string>{"input"}; }

    /// Whether each token's target is the one after it.
    bool targets_next() const { return has_tokens && targets == std::vector<std::string>{"next"}; }
    /// Whether the data must bring targets.
    bool reads_targets() const { return !targets_input() && !targets_next() && !head.is_flow; }
    /// Whether these are the settings of a further output, and so of no input.
    bool is_target_alone() const { return input_block.empty() && !output_block.empty(); }
    /// The names of the fields, which are the blocks' ids where a model has several.
    std::string input_name() const { return input_block.empty() ? input_field : input_block; }
    std::string target_name() const { return output_block.empty() ? target_field : output_block; }

    /// Empty if the model names no data.
    std::filesystem::path path;
    /// Empty for bytes.
    std::filesystem::path tokenizer;
    /// What is empty here is left to the data.
    std::vector<std::string> targets;
    std::string group;
    /// Of a table or JSONL: what holds the text, or names the images.
    std::string column;
    Shape input;
    bool has_tokens = false;
    /// Whether the input block leads to one that needs spatial axes.
    bool expects_image = false;
    /// That of the embedding which takes the tokens, if it is a number.
    std::optional<std::int64_t> vocabulary;
    std::optional<Fit> fit;
    std::optional<ChannelAxis> channels;
    std::optional<Pixels> pixels;
    std::optional<std::int64_t> patches;
    std::optional<Repeats> repeats;
    std::vector<std::string> classes;
    /// One number stands for every channel.
    Normalization normalization;
    double validation;
    std::optional<std::int64_t> folds;
    std::int64_t fold;
    bool normalize;
    bool normalize_targets;
    bool skips_unreadable;
    bool balances_classes;
    bool shuffles;
    std::uint64_t seed;
    /// Empty for "auto".
    std::optional<Bytes> limit;
    Augmentation augmentation;
    TableSettings table;
    ImageSettings images;
    Head head;
    /// Of the data that the model was trained on.
    std::optional<DataDescription> description;
    bool is_fine_tuning;
    /// A new run of a frozen model keeps its description, but for scales that are far off.
    bool may_rescale = false;

    /// The rest is empty unless the model has several inputs or outputs. These settings are then
    /// for the first of each, and each further block has its own, with only one of the two ids.
    std::string input_block;
    std::string output_block;
    std::vector<DataSettings> others;

    bool operator==(const DataSettings&) const = default;

private:
    /// For one input block and one output block, either of which may be null.
    struct Ends {
        const Node* input;
        const Node* output;
        const DataDescription* description;
    };

    DataSettings(const Model& model, const Ends& ends, Use use);
    DataSettings(const Model& model, const Ends& ends, const PropertyView& data, bool fine_tunes);
};

}  // namespace tidemark
