#pragma once

#include <QFutureWatcher>
#include <QObject>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "engine/analysis/memory_timeline.h"
#include "engine/analysis/quick_fixes.h"
#include "engine/backends/devices/devices.h"
#include "engine/compiler/frontend/lower.h"
#include "engine/compiler/memory/memory_limit.h"
#include "engine/data/dataset.h"
#include "engine/runtime/reports.h"
#include "ui/document/document.h"
#include "ui/document/job.h"
#include "ui/document/start_weights.h"

namespace tidemark::ui {

/// All that a plan is made from, as a value that can go to another thread.
struct PlanningTask {
    Model model;
    /// Null without data.
    std::shared_ptr<const DataSpec> spec;
    DeviceChoice device;
    /// The window, without any run's tensors.
    ProcessMemory process;

    MemoryLimit limit(const Backend& backend) const {
        return {model, spec.get(), backend, process};
    }
};

/// What the plan says of the model as it stands.
struct Forecast {
    Bytes peak_bytes = 0;
    ProcessPeak process;
    Bytes least_limit = 0;
    double relative_time = 1;
    BlockCosts costs;
    /// Null if planning failed.
    std::shared_ptr<const MemoryTimeline> timeline;
    /// Why it cannot train as planned, if it cannot.
    std::string refusal;
};

/// What a run has measured of the blocks.
struct RunFindings {
    PerBlock reconstruction_errors;
    PerBlock block_milliseconds;
    PerBlock gradient_squares;
    /// Its warnings, and why it failed if it did.
    Diagnostics problems;

    bool operator==(const RunFindings&) const = default;
};

/// With each figure added to those of the blocks that its own is inside.
PerBlock with_enclosing(const PerBlock& own);

/// What the window may grow by during a run, with its charts and the planning of other limits.
constexpr Bytes window_allowance = 48 * mebibyte;

/// Keeps all that follows from the document up to date. Shapes are inferred at once; the data is
/// loaded and the memory planned off the window's thread.
class Analyzer : public QObject {
    Q_OBJECT

public:
    Analyzer(const Document& document, DeviceChoice device);
    ~Analyzer() override { stop_planning_.request_stop(); }

    const DeviceChoice& device() const { return device_; }
    /// Plans anew, for that one.
    void set_device(DeviceChoice device);
    const Lowering& lowering() const { return lowering_; }
    const StartWeights& start_weights() const { return start_weights_; }
    PlanningTask task() const;
    /// While a run holds tensors, the process stays as it was measured before that.
    void set_measures_process(bool measures) { measures_process_ = measures; }
    /// Null while the model has mistakes.
    const Forecast* forecast() const { return forecast_ ? &*forecast_ : nullptr; }

    /// Whether all that it says is of the document as it now stands.
    bool is_settled() const { return !is_loading_ && !revision_in_planning_; }
    bool is_loading() const { return is_loading_; }
    /// Null if there is none, it is still loading, or it failed to.
    const std::shared_ptr<const Dataset>& data() const { return loaded_.data; }
    const std::string& data_error() const { return loaded_.error; }
    /// The samples that keep the data from loading, or that were skipped.
    const UnreadableList& unreadable() const { return loaded_.unreadable; }
    Job& loading() { return loading_; }
    /// Reads the data again, as after its files have changed.
    void reload_data();

    /// They are shown until the next edit.
    void set_run_findings(RunFindings findings);
    const RunFindings& run_findings() const { return findings_; }

    /// Those of the model, the data, the plan and the run together.
    const Diagnostics& problems() const { return problems_; }
    /// Those of one block, and of the blocks inside it.
    Diagnostics problems_in(const std::string& path) const;
    /// For that block and those inside it. Only the first few broken blocks get any.
    std::vector<const Fix*> fixes_in(const std::string& path) const;

signals:
    void updated();
    void device_changed();

private:
    struct Loaded {
        std::shared_ptr<const Dataset> data;
        std::string error;
        UnreadableList unreadable;
    };

    void follow_document();
    void take_data(Loaded loaded);
    void infer();
    void plan();
    void follow_process();
    void find_all_fixes();
    void announce();

    const Document& document_;
    DeviceChoice device_;
    ProcessMemory process_;
    bool measures_process_ = true;
    std::optional<DataSettings> data_settings_;
    bool is_loading_ = false;
    Loaded loaded_;
    Lowering lowering_;
    StartWeights start_weights_;
    std::optional<Forecast> forecast_;
    RunFindings findings_;
    Diagnostics problems_;
    std::map<std::string, Diagnostics> problems_by_block_;
    std::vector<Fix> fixes_;
    /// Counts changes, so that a plan of an older model is dropped.
    int revision_ = 0;
    std::optional<int> revision_in_planning_;
    Job loading_;
    std::stop_source stop_planning_;
    QFutureWatcher<Forecast> planning_;
};

}  // namespace tidemark::ui
