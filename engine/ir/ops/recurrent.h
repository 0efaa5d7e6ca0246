#pragma once

#include "engine/ir/ops/common.h"

namespace tidemark::ops {

/// (drive [N, 4H, ...], weight [4H, H]) -> (hidden [N, H, ...], gates, cell).
/// Runs an LSTM from zero state along one axis, for every position on the others. `drive` is the
/// input's share of the gates i, f, g and o, biases included; `gates` has them after their
/// functions.
struct LstmScan {
    static constexpr std::string_view name = "lstm_scan";
    /// Counting the batch and the channels.
    std::size_t axis = 2;
    bool reverse = false;

    Types infer(const Types& in) const;
    void differentiate(Backward& back) const;
    auto operator<=>(const LstmScan&) const = default;
};

/// (dhidden, gates, cell, weight) -> (ddrive, previous).
/// `previous` is the hidden state that each position started from, for the weight's gradient.
struct LstmScanGrad {
    static constexpr std::string_view name = "lstm_scan_grad";
    static constexpr std::array<std::size_t, 1> reusable{1};
    LstmScan scan;

    Types infer(const Types& in) const;
    auto operator<=>(const LstmScanGrad&) const = default;
};

}  // namespace tidemark::ops
