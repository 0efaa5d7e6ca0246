#pragma once

#include <optional>

#include "engine/data/identity.h"
#include "engine/support/spooled_vector.h"

namespace tidemark {

using SampleIds = SpooledVector<SampleId>;

/// Ids in order, each once. Copies share them.
class SampleSet {
public:
    SampleSet();
    explicit SampleSet(SampleIds ids);

    const SampleIds& ids() const { return *ids_; }
    std::int64_t size() const { return ids_->size(); }
    bool empty() const { return ids_->empty(); }

    std::optional<std::int64_t> place_of(SampleId id) const;
    bool contains(SampleId id) const { return place_of(id).has_value(); }

    bool operator==(const SampleSet& other) const { return ids() == other.ids(); }

private:
    std::shared_ptr<const SampleIds> ids_;
};

}  // namespace tidemark
