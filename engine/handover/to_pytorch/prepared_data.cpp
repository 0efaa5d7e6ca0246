#include "engine/handover/to_pytorch/prepared_data.h"

#include "engine/data/dataset.h"
#include "engine/data/npy.h"
#include "engine/support/files.h"

namespace tidemark::handover {

namespace {

/// A piece at a time, as the data may be larger than the memory.
void stage_split(Staging& staging, const Dataset& data, Split split, const std::string& name,
                 const Monitor& monitor) {
    const std::int64_t count = data.first_piece(split, data.size(split));
    if (count == 0) {
        staging.retire(name + "-x.npy");
        staging.retire(name + "-y.npy");
        return;
    }
    NewFile inputs(staging.add(name + "-x.npy"));
    NewFile targets(staging.add(name + "-y.npy"));
    inputs.append(format_npy_header(with_batch(count, data.facts().input)));
    targets.append(format_npy_header(with_batch(count, data.facts().target)));
    for (std::int64_t number = 0; number < count; ++number) {
        monitor.report(number, count);
        const Sample piece = data.piece(split, number);
        inputs.append(piece.input.chars());
        targets.append(piece.target.chars());
    }
    inputs.flush_to_disk();
    targets.flush_to_disk();
}

}  // namespace

void stage_prepared_data(Staging& staging, const Model& model, const Monitor& monitor) {
    DataSettings settings(model);
    settings.description = model.description.value_or(DataDescription{});
    settings.description->normalization = {};  // model.py does that
    const Dataset data = load_dataset(settings, monitor);
    stage_split(staging, data, Split::training, "training", monitor);
    stage_split(staging, data, Split::validation, "validation", monitor);
}

}  // namespace tidemark::handover
