#include "ui/runs/run_comparison.h"

#include <QHeaderView>
#include <QLabel>
#include <QVBoxLayout>
#include <cmath>
#include <numeric>

#include "engine/compiler/compile.h"
#include "engine/metrics/report.h"
#include "engine/support/text.h"
#include "ui/charts/live_chart.h"
#include "ui/charts/plot_chart.h"
#include "ui/document/analyzer.h"
#include "ui/runs/differences.h"
#include "ui/runs/run_follower.h"
#include "ui/theme/labels.h"
#include "ui/theme/plain_table.h"

namespace tidemark::ui {

namespace {

enum ComparisonTab { curves_tab, memory_tab, trade_offs_tab, differences_tab };

QWidget* page_of(std::initializer_list<QWidget*> parts) {
    auto* page = new QWidget;
    auto* layout = new QHBoxLayout(page);
    layout->setContentsMargins(0, 4, 0, 0);
    for (QWidget* part : parts) {
        layout->addWidget(part, 1);
    }
    return page;
}

QString number_of(const ListedRun& run) {
    return "#" + QString::number(run.number);
}

/// The live bytes as steps, over the share of the step's predicted time.
std::vector<QPointF> outline_of(const MemoryTimeline& timeline) {
    const std::vector<Bytes> live = live_bytes(timeline);
    const double whole =
        std::transform_reduce(timeline.instructions.begin(), timeline.instructions.end(), 0.0,
                              std::plus{}, std::mem_fn(&TimelineEntry::cost));
    std::vector<QPointF> points;
    double share = 0;
    for (std::size_t place = 0; place < timeline.instructions.size(); ++place) {
        points.emplace_back(share, mebibytes(live.at(place)));
        share += 100 * timeline.instructions[place].cost / whole;
        points.emplace_back(share, mebibytes(live.at(place)));
    }
    return points;
}

/// Scores are comparable only if they are the same metric of the same data.
bool is_comparable(const ListedRun& run, const ListedRun& with) {
    return run.score && std::isfinite(*run.score) && run.record.failure.empty() &&
           run.metric == with.metric &&
           data_path(run.record.model).filename() == data_path(with.record.model).filename();
}

void plot_trade_offs(PlotChart& chart, const std::vector<const ListedRun*>& runs,
                     const std::vector<const ListedRun*>& selected,
                     double (*cost_of)(const RunState&)) {
    const std::string& metric = runs.front()->metric;
    const bool is_share = metric.ends_with("accuracy");
    Trace all{.name = RunComparison::tr("runs"), .style = Trace::Style::dots};
    Trace best{.name = RunComparison::tr("best trade-offs"), .style = Trace::Style::line_with_dots};
    Trace chosen{.style = Trace::Style::rings};
    std::vector<QPointF> ranked;
    for (const ListedRun* run : runs) {
        const QPointF point(cost_of(run->record.state),
                            run->score.value_or(0) * (is_share ? 100 : 1));
        all.points.push_back(point);
        all.labels << number_of(*run) + " " + run->name;
        ranked.emplace_back(point.x(), is_error(metric) ? -point.y() : point.y());
        if (std::ranges::count(selected, run) > 0) {
            chosen.points.push_back(point);
        }
    }
    for (const std::size_t place : find_best_trade_offs(ranked)) {
        best.points.push_back(all.points[place]);
        best.labels << all.labels[static_cast<qsizetype>(place)];
    }
    chart.set_y_label(qt(title_of_metric(metric)) + (is_share ? ", %" : ""));
    chart.set_traces({all, best, chosen});
    chart.redraw(RunComparison::tr("measured; %1 on %2")
                     .arg(qt(counted(std::ssize(runs), "run")),
                          path_text(data_path(runs.front()->record.model).filename())));
}

}  // namespace

std::vector<std::size_t> find_best_trade_offs(const std::vector<QPointF>& points) {
    std::vector<std::size_t> order(points.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t place) {
        return std::pair(points[place].x(), -points[place].y());
    });
    std::vector<std::size_t> best;
    for (const std::size_t place : order) {
        if (best.empty() || points[place].y() > points[best.back()].y()) {
            best.push_back(place);
        }
    }
    return best;
}

RunComparison::RunComparison(RunList& list, const Analyzer& analyzer)
    : list_(list),
      analyzer_(analyzer),
      losses_(new LiveChart(tr("Losses"), tr("smoothed loss"), {}, LiveChart::Scale::logarithmic)),
      scores_(new LiveChart(tr("Validation scores"), {}, {}, LiveChart::Scale::fitted)),
      timelines_(new PlotChart(tr("Memory in a step"), tr("share of the step, %"), tr("MiB"),
                               PlotChart::Axes::from_zero)),
      by_peak_(
          new PlotChart(tr("Score against peak"), tr("peak, MiB"), {}, PlotChart::Axes::fitted)),
      by_time_(new PlotChart(tr("Score against step time"), tr("step time, ms"), {},
                             PlotChart::Axes::fitted)),
      hint_(make_label(Tone::muted)),
      differences_(new QTreeWidget) {
    setObjectName("comparison");
    setAccessibleName(tr("Comparison"));
    make_plain_table(*differences_, tr("Differences"), {"", "", ""}, 2, 3);
    differences_->header()->setMinimumSectionSize(160);
    hint_->setAlignment(Qt::AlignCenter);
    addTab(page_of({losses_, scores_}), tr("Curves"));
    addTab(page_of({timelines_}), tr("Memory"));
    addTab(page_of({by_peak_, by_time_}), tr("Trade-offs"));
    addTab(page_of({hint_, differences_}), tr("Differences"));

    for (const Chart* chart : findChildren<Chart*>()) {
        connect(chart, &Chart::noticed, this, &RunComparison::noticed);
    }
    for (const PlotChart* chart : {by_peak_, by_time_}) {
        // The first trace has every run, and wins a tie.
        connect(chart, &PlotChart::picked, this, [this](int trace, int point) {
            if (trace == 0) {
                list_.select(std::filesystem::path(plotted_.at(point)));
            }
        });
    }
    connect(&planning_, &Job::failed, timelines_, &Chart::show_placeholder);
    connect(this, &QTabWidget::currentChanged, this, &RunComparison::show_tab);
    connect(&list_, &QTreeWidget::itemSelectionChanged, this, &RunComparison::show_tab);
    connect(&list_, &RunList::changed, this, [this] {
        if (currentIndex() == trade_offs_tab) {
            show_tab();
        }
    });
}

RunComparison::~RunComparison() {
    disconnect(this, &QTabWidget::currentChanged, this, nullptr);  // the tabs go after the members
}

void RunComparison::showEvent(QShowEvent* event) {
    QTabWidget::showEvent(event);
    show_tab();
}

void RunComparison::hideEvent(QHideEvent* event) {
    QTabWidget::hideEvent(event);
    followers_.clear();
}

void RunComparison::show_tab() {
    followers_.clear();
    planning_.drop();
    constexpr std::array shows{&RunComparison::show_curves, &RunComparison::show_timelines,
                               &RunComparison::show_trade_offs, &RunComparison::show_differences};
    if (isVisible()) {
        (this->*shows.at(currentIndex()))();
    }
}

std::vector<const ListedRun*> RunComparison::overlaid() const {
    std::vector<const ListedRun*> runs = list_.selected();
    std::erase_if(runs, [](const ListedRun* run) { return !run->damage.empty(); });
    runs.resize(std::min(runs.size(), max_overlaid));
    return runs;
}

QString RunComparison::overlay_caption() const {
    return list_.selected().size() > max_overlaid ? tr("; the first %1 runs").arg(max_overlaid)
                                                  : QString();
}

void RunComparison::show_curves() {
    const std::vector<const ListedRun*> runs = overlaid();
    std::vector<Series> losses;
    std::vector<Series> scores;
    std::string metric;
    for (const ListedRun* run : runs) {
        const int color = static_cast<int>(scores.size());
        const bool are_few = runs.size() <= 3;
        losses.push_back({number_of(*run), Series::Style::thin, color, are_few});
        losses.push_back({number_of(*run) + tr(" validation"), Series::Style::dashed_with_points,
                          color, are_few});
        scores.push_back({number_of(*run), Series::Style::dashed_with_points, color});
        metric = metric.empty() ? run->metric : metric;
    }
    losses_->set_series(std::move(losses));
    scores_->set_series(std::move(scores));
    for (LiveChart* chart : {losses_, scores_}) {
        chart->restart(1);
    }
    losses_->show_placeholder(runs.empty() ? tr("Select runs to overlay their losses.")
                                           : QString());
    scores_->show_placeholder(runs.empty() ? QString()
                                           : tr("A score comes at the end of each epoch."));
    for (const ListedRun* run : runs) {
        follow(*run, static_cast<int>(followers_.size()), metric);
    }
}

void RunComparison::follow(const ListedRun& run, int place, const std::string& metric) {
    RunFollower& follower = *followers_.emplace_back(std::make_unique<RunFollower>());
    const auto smoothed = std::make_shared<SmoothedLoss>();
    connect(&follower, &RunFollower::started, this, [this, place, smoothed] {
        *smoothed = {};
        losses_->clear(2 * place);
        losses_->clear(2 * place + 1);
        scores_->clear(place);
    });
    connect(&follower, &RunFollower::stepped, this,
            [=, this,
             caption = tr("measured") + overlay_caption()](const std::vector<StepReport>& reports) {
                for (const StepReport& report : reports) {
                    const auto step = static_cast<double>(report.step);
                    smoothed->add(report.loss);
                    losses_->add(2 * place, step, smoothed->value());
                    if (!report.validation) {
                        continue;
                    }
                    losses_->add(2 * place + 1, step, report.validation->loss);
                    const std::string_view name =
                        metric.empty() ? report.validation->deciding("") : metric;
                    scores_->add(place, step, report.validation->find(name).value_or(std::nan("")));
                    scores_->set_unit(qt(title_of_metric(name)));
                    scores_->redraw(caption);
                }
                losses_->redraw(caption);
            });
    follower.follow(run.record.folder);
}

void RunComparison::show_timelines() {
    std::vector<std::pair<QString, Model>> models;
    for (const ListedRun* run : overlaid()) {
        Model& model = models.emplace_back(number_of(*run), run->record.model).second;
        if (const std::int64_t samples = run->record.state.training_samples; samples > 0) {
            model.training["batch"] = std::min(TrainingSettings(model).batch, samples);
        }
    }
    timelines_->show_placeholder(models.empty() ? tr("Select runs to overlay their memory.")
                                                : tr("Planning…"));
    if (models.empty()) {
        return;
    }
    const auto plan_all = [models, device = analyzer_.device()](const Monitor& monitor) {
        std::vector<Trace> traces;
        for (const auto& [name, model] : models) {
            monitor.check();
            const Plan plan =
                compile(model, nullptr, *open_device(device), Reuse::planned, monitor.stop);
            traces.push_back({.name = name,
                              .points = outline_of(memory_timeline(plan, plan.steps.front())),
                              .color = traces.size()});
        }
        return traces;
    };
    planning_.start(tr("Planning"), plan_all, [this](const std::vector<Trace>& traces) {
        timelines_->set_traces(traces);
        timelines_->redraw(tr("predicted") + overlay_caption());
    });
}

void RunComparison::show_trade_offs() {
    const std::vector<const ListedRun*> selected = list_.selected();
    std::vector<const ListedRun*> runs = list_.on_show();
    // The others must be like the latest with a score, among the selected if any has one.
    const ListedRun* model = nullptr;
    for (const auto& candidates : {runs, selected}) {
        for (const ListedRun* run : candidates) {
            model = is_comparable(*run, *run) ? run : model;
        }
    }
    if (model == nullptr) {
        by_peak_->show_placeholder(tr("Runs appear here once they have a score."));
        by_time_->show_placeholder({});
        return;
    }
    std::erase_if(runs, [&](const ListedRun* run) { return !is_comparable(*run, *model); });
    plotted_.clear();
    for (const ListedRun* run : runs) {
        plotted_.push_back(run->record.folder);
    }
    plot_trade_offs(*by_peak_, runs, selected, [](const RunState& state) {
        return mebibytes(state.last.measured_peak_bytes);
    });
    plot_trade_offs(*by_time_, runs, selected,
                    [](const RunState& state) { return state.median_milliseconds; });
}

void RunComparison::show_differences() {
    const auto selected = list_.selected();
    differences_->clear();
    if (selected.size() == 2) {
        differences_->setHeaderLabels({"", number_of(*selected[0]), number_of(*selected[1])});
        for (const auto& [what, first, second] :
             find_differences(selected[0]->record, selected[1]->record)) {
            auto* item = new QTreeWidgetItem(differences_, {qt(what), qt(first), qt(second)});
            for (int column = 0; column < item->columnCount(); ++column) {
                item->setToolTip(column, tooltip(item->text(column)));
            }
        }
    }
    const bool differ = differences_->topLevelItemCount() > 0;
    differences_->setVisible(differ);
    hint_->setVisible(!differ);
    hint_->setText(selected.size() == 2 ? tr("Their blocks and settings are the same.")
                                        : tr("Select two runs, with Ctrl, to compare them."));
}

}  // namespace tidemark::ui
