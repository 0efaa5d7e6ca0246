#pragma once

#include <filesystem>

#include "engine/data/splitting/sample_set.h"
#include "engine/support/json.h"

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
    /// With nothing in common.
    SampleSet trained;
    SampleSet held_out;
    /// Of the last run alone.
    Fingerprint training;
    Fingerprint validation;
    /// Whether the run began under format version 1, which split and ordered samples by row number.
    bool is_by_row = false;

    bool empty() const { return trained.empty(); }
    bool operator==(const SampleLedger&) const = default;
};

/// Hands over a JSON object, in chunks.
void write_ledger(const SampleLedger& ledger, const ChunkSink& write);
/// Replaces the file atomically.
void save_ledger(const std::filesystem::path& file, const SampleLedger& ledger);

/// `json` is a part of what read_abridged_json() gives for that file. Throws an InputError, or the
/// JSON library's exception, if it is damaged.
SampleLedger parse_ledger(const Json& json, const RandomAccessFile& file);

}  // namespace tidemark
