#pragma once

#include "engine/model/model.h"

namespace tidemark::ui {

/// A model, less the blocks at both ends of its list that it shares with another.
class ModelDelta {
public:
    ModelDelta(Model model, const Model& base);

    /// `base` must have the blocks that it had then.
    Model applied_to(const Model& base) const;
    /// How many blocks it keeps, nested ones too.
    std::int64_t blocks() const { return blocks_; }

private:
    Model rest_;
    std::ptrdiff_t shared_start_ = 0;
    std::ptrdiff_t shared_end_ = 0;
    std::int64_t blocks_ = 0;
};

}  // namespace tidemark::ui
