#pragma once

#include "engine/ir/ops/common.h"

namespace tidemark::ops {

/// (drive [N, 4H, ...], weight [4H, H]) -> (hidden [N, H, ...], gates, cell).
/// Runs an LSTM from zero state along one axis, for every position on the others. `drive` is the
/// input's share of the gates i, f, g and o, biases included; `gates` has them after their
/// functions.
struct LstmScan {
    static constexpr std::string_view name = "lstm_scan";
    /// A rounded gate near 1 would lose what decides how far a gradient carries.
    static constexpr OpTraits traits{.full_precision = {1, 2}};
    /// Counting the batch and the channels.
    std::size_t axis = 2;
    bool reverse = false;

    Types infer(const Types& in) const;
    static double flops(const Types& in, const Types& out);
    void differentiate(Backward& back) const;
    auto operator<=>(const LstmScan&) const = default;
};

/// (dhidden, gates, cell, weight) -> (ddrive, previous).
/// `previous` is the hidden state that each position started from, for the weight's gradient.
struct LstmScanGrad {
    static constexpr std::string_view name = "lstm_scan_grad";
    static constexpr OpTraits traits{.in_place = {1}};
    LstmScan scan;

    Types infer(const Types& in) const;
    static double flops(const Types& in, const Types& out);
    auto operator<=>(const LstmScanGrad&) const = default;
};

}  // namespace tidemark::ops
