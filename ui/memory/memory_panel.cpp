#include "ui/memory/memory_panel.h"

#include <QVBoxLayout>
#include <cmath>

#include "engine/support/text.h"
#include "ui/memory/plan_bar.h"
#include "ui/memory/step_boxes.h"
#include "ui/memory/timeline_chart.h"
#include "ui/runs/run_controller.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

MemoryPanel::MemoryPanel(Document& document, const Analyzer& analyzer, const RunController& runs)
    : document_(document),
      analyzer_(analyzer),
      runs_(runs),
      bar_(new PlanBar(document)),
      stack_(new TimelineChart),
      map_(new BoxChart(tr("Buffer reuse"), tr("address, MiB"))) {
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(bar_);
    layout->addWidget(stack_, 6);
    layout->addWidget(map_, 5);
    setFocusProxy(stack_);
    stack_->share_x_axis(*map_);
    watch_charts();
    watch_sources();
}

void MemoryPanel::watch_charts() {
    for (const BoxChart* chart : std::initializer_list<BoxChart*>{stack_, map_}) {
        connect(chart, &Chart::noticed, this, &MemoryPanel::failed);
        connect(chart, &BoxChart::cursor_moved, this, &MemoryPanel::move_cursor);
    }
    connect(stack_, &BoxChart::clicked, this, &MemoryPanel::select_holders);
    connect(stack_, &TimelineChart::limit_dragged, this, &MemoryPanel::preview_limit);
    connect(stack_, &TimelineChart::limit_dropped, this, &MemoryPanel::set_limit);
    connect(map_, &BoxChart::clicked, this, [this](const Box* box) {
        if (box == nullptr || box->block.empty() || !is_of_document()) {
            document_.select({});
        } else {
            document_.reveal(std::string(box->block));
        }
    });
}

void MemoryPanel::watch_sources() {
    connect(&document_, &Document::changed, this, [this] {
        adviser_.drop_offers();  // each holds the model that it was made from
        forget_run();
        // The line goes where it was put, though a paused run takes its plan later.
        if (is_of_document()) {
            show_limit(document_.model());
        }
        show_times();
    });
    connect(&runs_, &RunController::state_changed, this, [this] {
        if (!runs_.matches_document()) {
            forget_run();
        }
    });
    connect(&analyzer_, &Analyzer::device_changed, this, [this] {
        alternatives_of_.reset();
        forget_run();
    });
    connect(&analyzer_, &Analyzer::updated, this, &MemoryPanel::refresh);
    connect(&document_, &Document::selection_changed, this, &MemoryPanel::show_selection);
    connect(&runs_, &RunController::started, this, [this] {
        measured_.reset();
        timeline_.reset();
        refresh();
    });
    connect(&runs_, &RunController::profiled, this, [this](const StepProfile& profile) {
        measured_ = profile.parts.front();
        measured_process_ = profile.process;
        refresh();
        show_times();
    });
    connect(&adviser_, &Adviser::found_alternatives, this, [this](const Alternatives& found) {
        alternatives_ = found;
        show_stored_curve();
    });
    connect(&adviser_, &Adviser::found_offers, this, [this](const Offers& offers) {
        if (const Forecast* forecast = analyzer_.forecast();
            forecast != nullptr && analyzer_.is_settled() && forecast->timeline == timeline_) {
            bar_->show_offers(offers, *forecast);
        }
    });
}

void MemoryPanel::forget_run() {
    if (runs_.state() == RunController::State::idle && measured_) {
        measured_.reset();
        timeline_.reset();
    }
    refresh();
}

void MemoryPanel::showEvent(QShowEvent* event) {
    QWidget::showEvent(event);
    timeline_.reset();
    refresh();
}

void MemoryPanel::hideEvent(QHideEvent* event) {
    QWidget::hideEvent(event);
    adviser_.drop();
    if (alternatives_.trade_offs.empty()) {
        alternatives_of_.reset();
    }
    Q_EMIT held({}, 0);
}

bool MemoryPanel::is_of_document() const {
    return !measured_ || runs_.state() == RunController::State::idle || runs_.trains_open_model();
}

void MemoryPanel::refresh() {
    if (!isVisible()) {
        return;
    }
    if (!measured_ && !analyzer_.is_settled() && timeline_) {
        return;  // the former plan stays up for the moment that the next one takes
    }
    const Forecast* forecast = analyzer_.is_settled() ? analyzer_.forecast() : nullptr;
    const auto predicted = forecast == nullptr ? nullptr : forecast->timeline;
    if (const auto next = measured_ ? measured_->timeline : predicted; next && next != timeline_) {
        timeline_ = next;
        show_plan();
    } else if (!next) {
        timeline_.reset();
        adviser_.drop();
        alternatives_of_.reset();
        bar_->show_verdict({});
        const QString reason = analyzer_.is_settled()
                                   ? tr("The plan appears here once the model has no mistakes.")
                                   : tr("Planning…");
        stack_->show_placeholder(reason);
        map_->show_placeholder(tr("Each of its buffers will be a box here."));
        Q_EMIT held({}, 0);
    }
}

void MemoryPanel::show_plan() {
    PlanningTask task = measured_ ? runs_.task() : analyzer_.task();

    live_ = live_bytes(*timeline_);
    stack_->set_boxes(timeline_boxes(*timeline_));
    show_limit(is_of_document() ? document_.model() : task.model);
    const ProcessPeak process = measured_ ? measured_process_ : analyzer_.forecast()->process;
    stack_->set_process(is_on_host() ? process : ProcessPeak{});
    map_->set_boxes(map_boxes(*timeline_));
    stack_->set_cursor(static_cast<double>(timeline_->peak_moment) + 0.5);

    // Offers take many plans, which would slow a run down.
    const bool fits = measured_ || analyzer_.forecast()->refusal.empty();
    const bool makes_offers = (!fits || memory_budget(task.model)) && !measured_ &&
                              runs_.state() == RunController::State::idle;
    bar_->show_verdict(makes_offers ? tr("Planning…") : QString());
    if (makes_offers) {
        adviser_.find_offers(task, fits);
    }
    task.model.memory.erase(bound_name());
    if (task.model != alternatives_of_ || task.spec != alternatives_data_ ||
        task.process.resident != alternatives_resident_) {
        alternatives_resident_ = task.process.resident;
        alternatives_ = {};
        alternatives_of_ = task.model;
        alternatives_data_ = task.spec;
        adviser_.find_alternatives(task, Adviser::Bound::limit);
    }
    show_times();
    show_stored_curve();
    show_selection();
}

bool MemoryPanel::is_on_host() const {
    return (measured_ ? runs_.task().device : analyzer_.device()).name == "cpu";
}

void MemoryPanel::show_limit(const Model& model) {
    stack_->set_limit(is_on_host() ? memory_limit(model) : memory_budget(model), bound_name());
}

void MemoryPanel::show_times() {
    if (!isVisible() || !timeline_) {
        return;
    }
    const TimeAxis times =
        measured_ ? TimeAxis(measured_->milliseconds) : TimeAxis::predicted(*timeline_);
    stack_->set_times(times, {});
    stack_->set_draggable(is_of_document());
    stack_->set_title(timeline_->samples < timeline_->batch ? tr("Memory in one micro-batch")
                                                            : tr("Memory in this step"));
    map_->set_times(times,
                    measured_ ? tr("measured time, ms") : tr("predicted time, % of the step"));
    map_->redraw(tr("the planned arena, with a box for each buffer"));
    move_cursor(stack_->cursor_instruction());
}

void MemoryPanel::show_stored_curve() {
    if (timeline_) {
        stack_->set_stored_curve(alternatives_.stored
                                     ? aligned_curve(*alternatives_.stored, *timeline_)
                                     : std::vector<QPointF>());
        stack_->redraw(stack_->caption());
    }
}

void MemoryPanel::show_selection() {
    std::vector<std::string> paths;
    for (const std::string& id : is_of_document() ? document_.selection() : Selection()) {
        paths.push_back(path_prefix(document_.scope()) + id);
    }
    map_->highlight(std::move(paths));
    map_->set_cursor(stack_->cursor_instruction());
}

void MemoryPanel::move_cursor(double instruction) {
    if (!timeline_) {
        return;
    }
    const auto moment = std::min(static_cast<std::size_t>(instruction), live_.size() - 1);
    const TimelineEntry& entry = timeline_->instructions[moment];
    const double time = stack_->times().time_of(instruction);
    stack_->set_cursor(instruction);
    map_->set_cursor(instruction);
    const QString when =
        measured_ ? tr("%1 ms").arg(number_text(time)) : tr("%1%, predicted").arg(time, 0, 'f', 0);
    stack_->redraw(tr("%1 at %2, in %3")
                       .arg(qt(format_bytes(live_[moment])), when,
                            qt(entry.instance.empty() ? entry.ops : entry.instance)));

    double at_peak = 0;
    for (const auto& [block, bytes] : held_at(*timeline_, timeline_->peak_moment)) {
        at_peak += bytes;
    }
    Q_EMIT held(is_of_document() ? with_enclosing(held_at(*timeline_, moment)) : PerBlock(),
                at_peak);
}

void MemoryPanel::select_holders() {
    if (!timeline_ || !is_of_document()) {
        return;
    }
    const std::string prefix = path_prefix(document_.scope());
    const auto moment = static_cast<std::size_t>(stack_->cursor_instruction());
    Selection ids;
    for (const auto& [path, bytes] : with_enclosing(held_at(*timeline_, moment))) {
        if (path.starts_with(prefix)) {
            ids.insert(path.substr(prefix.size()));  // what is nested deeper is no id of this list
        }
    }
    document_.select(std::move(ids));
}

const TradeOff* MemoryPanel::trade_off_at(Bytes line) const {
    const std::vector<TradeOff>& points = alternatives_.trade_offs;
    const auto fitting = std::ranges::find_if(
        points, [&](const TradeOff& point) { return point.peak_bytes <= line; });
    return points.empty() ? nullptr : &*std::min(fitting, points.end() - 1);
}

void MemoryPanel::preview_limit(Bytes line) {
    const TradeOff* point = trade_off_at(line);
    if (point == nullptr) {
        stack_->set_preview(tr("%1 %2: planning…").arg(bound_name(), qt(format_bytes(line))));
        return;
    }
    QString text = tr("peak %1").arg(qt(format_bytes(point->peak_bytes)));
    if (point == trade_offs().data()) {
        text.prepend(tr("no %1: ").arg(bound_name()));
    } else if (point->peak_bytes > line) {
        text.prepend(tr("the least: "));
    }
    text += tr(", a predicted %1× the step time").arg(point->relative_time, 0, 'f', 2);
    if (measured_ && runs_.step_milliseconds() > 0) {
        text += tr(", about %1 ms")
                    .arg(number_text(runs_.step_milliseconds() * point->relative_time /
                                     runs_.relative_time()));
    }
    stack_->set_preview(text);
}

/// The setting becomes the peak that was previewed, so that this very plan is chosen.
void MemoryPanel::set_limit(Bytes line) {
    const TradeOff* point = trade_off_at(line);
    document_.edit(tr("Set %1").arg(bound_name()), [&](Model& model) {
        model.memory.erase(bound_name());
        if (point == nullptr || point != trade_offs().data()) {
            model.memory[bound_name()] =
                point == nullptr ? std::max<Bytes>(line, 1) : point->peak_bytes;
        }
    });
}

}  // namespace tidemark::ui
