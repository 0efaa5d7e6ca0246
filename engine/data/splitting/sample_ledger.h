#pragma once

#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "engine/data/identity.h"

namespace tidemark {

/// Stands for a split's samples with their targets.
struct Fingerprint {
    std::int64_t samples = 0;
    std::uint64_t inputs = 0;
    std::uint64_t targets = 0;
    /// Of the inputs in the order that training takes them, before any shuffling.
    std::uint64_t order = 0;

    bool operator==(const Fingerprint&) const = default;
};

/// Which samples a run, and every run that its weights come from, has trained on and held out.
struct SampleLedger {
    /// Both sorted, and with nothing in common.
    std::vector<SampleId> trained;
    std::vector<SampleId> held_out;
    /// Of the last run alone.
    Fingerprint training;
    Fingerprint validation;
    /// Whether the run began under format version 1, which split and ordered samples by row number.
    bool is_by_row = false;

    bool empty() const { return trained.empty(); }
    bool operator==(const SampleLedger&) const = default;
};

nlohmann::ordered_json ledger_as_json(const SampleLedger& ledger);
/// Throws an InputError, or the JSON library's exception, if it is damaged.
SampleLedger parse_ledger(const nlohmann::ordered_json& json);

}  // namespace tidemark
