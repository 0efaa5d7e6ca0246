#pragma once

#include <string>
#include <utility>

#include "engine/runtime/reports.h"

namespace tidemark {

/// Words for how far a run has come, shared by the terminal and the window.
class Progress {
public:
    explicit Progress(RunStart start = {}) : start_(std::move(start)) {}

    void note(const StepReport& report);

    /// From 0 to 1.
    double fraction() const;
    /// "epoch 2/10  step 1,204  loss 0.312  5,900 samples/s  0:48 left".
    std::string text() const;

private:
    RunStart start_;
    StepReport last_;
    std::int64_t samples_ = 0;
};

/// "validation loss 0.301, accuracy 89.10%".
std::string to_string(const Metrics& metrics, std::string_view split = "validation");
/// To follow a score: in brackets, or empty if there is nothing to tell.
std::string to_string(const Coverage& coverage);

}  // namespace tidemark
