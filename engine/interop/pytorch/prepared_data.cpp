#include "engine/interop/pytorch/prepared_data.h"

#include "engine/data/transforms/scaling.h"
#include "engine/io/arrays/npy.h"
#include "engine/support/files.h"

namespace tidemark::interop {

namespace {

/// An .npy that grows by a chunk at a time, as the data may be larger than the memory.
class ArrayDraft {
public:
    ArrayDraft(const std::filesystem::path& file, const Shape& shape, bool is_wide)
        : file_(file), is_wide_(is_wide) {
        file_.append(format_npy_header(shape, is_wide ? sizeof(double) : sizeof(float)));
    }

    void append(const Tensor& rounded, std::span<const double> exact) {
        file_.append(is_wide_ ? std::string_view(reinterpret_cast<const char*>(exact.data()),
                                                 exact.size_bytes())
                              : rounded.chars());
    }
    void finish() const { file_.flush_to_disk(); }

private:
    NewFile file_;
    bool is_wide_;
};

void stage_split(Staging& staging, const Dataset& data, Split split,
                 const DataDescription& description, const Monitor& monitor) {
    const std::string name(name_of(split));
    const std::int64_t count = data.first_example(split, data.size(split));
    if (count == 0) {
        staging.retire(name + "-x.npy");
        staging.retire(name + "-y.npy");
        return;
    }
    const Sample first = data.sample(split, 0);
    const bool has_wide_input =
        needs_doubles(description.normalization) && !first.exact_input.empty();
    const bool has_wide_target =
        needs_doubles(description.target_normalization) && !first.exact_target.empty();
    ArrayDraft inputs(staging.add(name + "-x.npy"), with_batch(count, data.input_shape()),
                      has_wide_input);
    ArrayDraft targets(staging.add(name + "-y.npy"), with_batch(count, data.target_shape()),
                       has_wide_target);
    for (std::int64_t rank = 0; rank < data.size(split); ++rank) {
        monitor.report(rank, data.size(split));
        const std::int64_t index = split == Split::training ? data.drawn_sample(rank) : rank;
        const Sample exact =
            has_wide_input || has_wide_target ? data.sample(split, index) : Sample{};
        for (std::int64_t number = data.first_example(split, index);
             number < data.first_example(split, index + 1); ++number) {
            const NamedTensors example = data.example(split, number);
            inputs.append(example.at(input_field), exact.exact_input);
            targets.append(example.at(target_field), exact.exact_target);
        }
    }
    inputs.finish();
    targets.finish();
}

}  // namespace

Dataset load_unnormalized(const Model& model, SampleLedger ledger, const Monitor& monitor) {
    DataSettings settings(model);
    settings.description = model.description.value_or(DataDescription{});
    settings.normalization = settings.description->normalization = {};
    // Its presence tells that integer targets are quantities.
    auto& [mean, deviation] = settings.description->target_normalization;
    std::ranges::fill(mean, 0);
    std::ranges::fill(deviation, 1);
    return load_dataset(settings, monitor, {.ledger = std::move(ledger)});
}

void stage_prepared_data(Staging& staging, const Dataset& data, const DataDescription& description,
                         const Monitor& monitor) {
    for (const Split split : {Split::training, Split::validation}) {
        stage_split(staging, data, split, description, monitor);
    }
}

}  // namespace tidemark::interop
