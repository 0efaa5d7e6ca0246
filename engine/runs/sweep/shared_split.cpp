#include "engine/runs/sweep/shared_split.h"

#include "engine/blocks/assignment.h"
#include "engine/compiler/frontend/freeze.h"
#include "engine/runs/run_data.h"
#include "engine/support/text.h"

namespace tidemark {

bool SharedSplit::decides_split(std::string_view key) {
    constexpr std::string_view keys =
        "path validation folds fold group repeats header footer layout class_folders";
    return key.starts_with("data.") && std::ranges::count(split(keys, ' '), short_key(key)) > 0;
}

Model SharedSplit::model_of(const Variant& variant) const {
    Model model = base_;
    for (const Variant::Value& value : variant.values) {
        assign(model, value.assignment());
    }
    if (model.graph != base_.graph) {
        renew_frozen_record(model);
    }
    return anchored(std::move(model), folder_);
}

std::shared_ptr<const Dataset> SharedSplit::data_of(const Variant& variant,
                                                    const Monitor& monitor) {
    Variant deciding = variant;
    std::erase_if(deciding.values,
                  [](const Variant::Value& value) { return !decides_split(value.key); });
    if (!splits_.contains(deciding.name())) {
        try {
            release();
            load(model_of(deciding), {}, monitor);
        } catch (const InputError&) {
            load(model_of(variant), {}, monitor);  // the base may lack what the variants set
        }
        splits_[deciding.name()] = data_->held_out();
    }
    load(model_of(variant), splits_.at(deciding.name()), monitor);
    return data_;
}

void SharedSplit::load(const Model& model, const Indices& held_out, const Monitor& monitor) {
    DataSettings settings(model, DataSettings::Use::fine_tuning);
    if (!data_ || settings != settings_) {
        release();
        data_ = std::make_shared<Dataset>(load_for_training(model, weights_, monitor, held_out));
        settings_ = std::move(settings);
    }
}

}  // namespace tidemark
