#pragma once

#include <QDeadlineTimer>
#include <QObject>
#include <QTimer>
#include <deque>
#include <memory>
#include <vector>

#include "engine/runs/engine_thread.h"
#include "ui/document/analyzer.h"

namespace tidemark::ui {

class Document;

/// The bridge to the engine thread: it starts runs of the document as it stands, and turns their
/// events into signals about 30 times a second. A run's caches carry over to the next.
class RunController : public QObject {
    Q_OBJECT

public:
    enum class State { idle, awaiting_data, running, paused, stopping };

    RunController(Document& document, Analyzer& analyzer);

    State state() const { return state_; }
    /// Whether the run began as the open model, and so takes its changes of memory settings.
    bool trains_open_model() const { return engine_ && !folder_.empty(); }
    /// Whether the run, as it is planned now, is the document as it stands.
    bool matches_document() const;
    /// These three are of the run's present plan, or the last run's.
    const PlanningTask& task() const { return task_; }
    double relative_time() const { return relative_time_; }
    /// The median of the latest measured steps.
    double step_milliseconds() const;

    /// Whether the document has its data and no mistake. If not, a signal says which.
    bool check_trainable();
    /// Starts a run from the document's start, or resumes a paused one.
    void train();
    /// Starts a run from the document's latest weights.
    void train_further();
    /// Goes on from a run's checkpoint, with that run's own model and data.
    void resume(const std::filesystem::path& run);
    void set_paused(bool paused);
    void stop();
    /// Releases what cached blocks keep. A run builds it anew in its next step.
    void clear_cache();
    /// The selected block is always watched.
    void set_watching_gradients(bool watching);

signals:
    void state_changed();
    /// The model has mistakes, and no run was started.
    void blocked_by_problems();
    void blocked_by_missing_data();
    void started(const tidemark::RunStart& start);
    void stepped(const std::vector<tidemark::StepReport>& reports);
    /// A few times a second, for a full batch.
    void profiled(const tidemark::StepProfile& profile);
    void replanned(const tidemark::PlanChange& change);
    void noticed(const QString& text);
    void finished(const tidemark::RunSummary& summary);
    /// The reason is among the analyzer's problems.
    void failed();
    void viewed(const std::shared_ptr<const tidemark::BlockView>& view);

private:
    void start_when_ready();
    void start();
    void launch(TrainingJob job);
    void drain();
    void send_watch();
    void follow_edit();
    void note_plan(const PlanChange& change, const Model& model);
    void note_findings(const StepReport& report);
    void note_failure(const RunFailure& failure);
    void keep_results(const RunSummary& summary);
    void bring_runs_along();
    void set_state(State state);

    Document& document_;
    Analyzer& analyzer_;
    State state_ = State::idle;
    /// While there is an engine thread, only that may touch it.
    std::shared_ptr<DevicePool> pool_ = std::make_shared<DevicePool>();
    std::unique_ptr<EngineThread> engine_;
    /// Empty while the run's model is not the one that is open.
    std::filesystem::path folder_;
    PlanningTask task_;
    double relative_time_ = 1;
    std::deque<double> recent_milliseconds_;
    /// The run's model with the document's memory settings, as it was last told of them.
    Model requested_;
    Model document_at_launch_;
    bool goes_further_ = false;
    /// Of the blocks, since the run's model was the open one.
    Renames renames_;
    /// Those made before the model had a file, beside which they belong.
    std::vector<std::filesystem::path> stray_runs_;
    RunFindings findings_;
    QDeadlineTimer next_findings_;
    bool watches_gradients_ = false;

    QTimer timer_;
    Job preparing_;
};

}  // namespace tidemark::ui
