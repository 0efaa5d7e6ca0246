#pragma once

#include <QObject>
#include <QTimer>
#include <memory>
#include <vector>

#include "engine/runtime/engine_thread.h"

namespace tidemark::ui {

class Analyzer;
class Document;

/// The bridge to the engine thread: it starts runs of the document as it stands, and turns their
/// events into signals about 30 times a second.
class RunController : public QObject {
    Q_OBJECT

public:
    enum class State { idle, awaiting_data, running, paused, stopping };

    RunController(const Document& document, const Analyzer& analyzer);

    State state() const { return state_; }

    /// Starts a run, or resumes a paused one.
    void train();
    void set_paused(bool paused);
    void stop();

signals:
    void state_changed();
    /// The model has mistakes, and no run was started.
    void blocked_by_problems();
    void blocked_by_missing_data();
    void started(const tidemark::RunStart& start);
    void stepped(const std::vector<tidemark::StepReport>& reports);
    void noticed(const QString& text);
    void finished(const tidemark::RunSummary& summary);
    void failed(const QString& reason);

private:
    void start();
    void drain();
    void set_state(State state);

    const Document& document_;
    const Analyzer& analyzer_;
    State state_ = State::idle;
    std::unique_ptr<EngineThread> engine_;
    QTimer timer_;
};

}  // namespace tidemark::ui
