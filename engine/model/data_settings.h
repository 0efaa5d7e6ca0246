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
    explicit Head(const Model& model);

    enum class Range { any, positive, bounded };

    Targets targets = Targets::classes;
    /// Its channels, unless they are left to the data.
    std::optional<std::int64_t> size;
    Range range = Range::any;
    /// Whether it answers for each position. Empty if its last blocks do not tell.
    std::optional<bool> has_positions;
    /// Whether its loss weighs positive targets by how rare they are.
    bool balances_labels = false;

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
    /// Whether each sample is to be its own target. In a table, that is only a column's name.
    bool targets_input() const { return targets == std::vector<std::string>{"input"}; }

    /// Empty if the model names no data.
    std::filesystem::path path;
    /// What is empty here is left to the data.
    std::vector<std::string> targets;
    std::string group;
    Shape input;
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
    Augmentation augmentation;
    TableSettings table;
    ImageSettings images;
    Head head;
    /// Of the data that the model was trained on.
    std::optional<DataDescription> description;
    bool is_fine_tuning;
    /// A new run of a frozen model keeps its description, but for scales that are far off.
    bool may_rescale = false;

    bool operator==(const DataSettings&) const = default;

private:
    DataSettings(const Model& model, const PropertyView& data, bool fine_tunes);
};

}  // namespace tidemark
