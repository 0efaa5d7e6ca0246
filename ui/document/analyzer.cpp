#include "ui/document/analyzer.h"

#include <QtConcurrentRun>
#include <utility>

#include "engine/compiler/compile.h"
#include "ui/document/examples.h"
#include "ui/document/layout.h"

namespace tidemark::ui {
namespace {

/// Each fix is tried on the whole model, on the window's thread.
constexpr int most_blocks_to_fix = 3;

bool is_within(std::string_view path, std::string_view owner) {
    return path.starts_with(owner) && (path.size() == owner.size() || path[owner.size()] == '.');
}

Forecast make_forecast(const Model& model, const std::shared_ptr<const Dataset>& data,
                       const DeviceChoice& device) {
    Forecast forecast;
    try {
        const Plan plan = compile(model, data ? &data->facts() : nullptr, *open_device(device));
        forecast.peak_bytes = plan.peak_bytes;
        forecast.relative_time = plan.relative_time;
        forecast.costs = find_block_costs(plan);
        forecast.picture = std::make_shared<StepPicture>(draw_step(plan));
        check_budget(model, plan);
    } catch (const std::exception& error) {
        forecast.refusal = std::string(error.what()) +
                           (forecast.picture ? "; the Memory panel has changes that fit" : "");
    }
    return forecast;
}

}  // namespace

BlockFigures with_enclosing(const BlockFigures& own) {
    BlockFigures totals;
    for (const auto& [block, figure] : own) {
        for (const std::string_view path : enclosing_paths(block)) {
            totals[std::string(path)] += figure;
        }
    }
    return totals;
}

Analyzer::Analyzer(const Document& document, DeviceChoice device)
    : document_(document), device_(std::move(device)) {
    connect(&document_, &Document::changed, this, &Analyzer::follow_document);
    connect(&loading_, &QFutureWatcherBase::finished, this, [this] {
        if (std::exchange(is_loading_, false)) {
            loaded_ = loading_.result();
            infer();
        }
    });
    connect(&planning_, &QFutureWatcherBase::finished, this, [this] {
        if (std::exchange(revision_in_planning_, std::nullopt) != revision_) {
            plan();
            return;
        }
        forecast_ = planning_.result();
        announce();
    });
    follow_document();
}

void Analyzer::reload_data() {
    data_settings_.reset();
    follow_document();
}

void Analyzer::set_run_findings(RunFindings findings) {
    if (findings != findings_) {
        findings_ = std::move(findings);
        announce();
    }
}

Diagnostics Analyzer::problems_in(const std::string& path) const {
    Diagnostics found;
    std::ranges::copy_if(problems_, std::back_inserter(found),
                         [&](const Diagnostic& problem) { return is_within(problem.block, path); });
    return found;
}

std::vector<const Fix*> Analyzer::fixes_in(const std::string& path) const {
    std::vector<const Fix*> found;
    for (const Fix& fix : fixes_) {
        if (is_within(fix.block, path)) {
            found.push_back(&fix);
        }
    }
    return found;
}

void Analyzer::follow_document() {
    findings_ = {};
    if (const DataSettings settings(document_.anchored_model()); settings != data_settings_) {
        data_settings_ = settings;
        loaded_ = {};
        is_loading_ = !settings.path.empty();
        if (is_loading_) {
            // Watching a new future drops the old one's result.
            loading_.setFuture(QtConcurrent::run([settings]() -> Loaded {
                try {
                    return {std::make_shared<Dataset>(load_dataset(settings)), {}};
                } catch (const std::exception& error) {
                    return {nullptr, error.what()};
                }
            }));
        }
    }
    infer();
}

void Analyzer::infer() {
    ++revision_;
    lowering_ = analyze(document_.model(), data() ? &data()->facts() : nullptr);
    if (has_errors(lowering_.diagnostics)) {
        forecast_.reset();
    } else if (forecast_) {
        forecast_->refusal.clear();  // the old figures may stay up for a moment, but must not block
    }
    find_all_fixes();
    plan();
    announce();
}

void Analyzer::plan() {
    if (!revision_in_planning_ && !is_loading_ && !has_errors(lowering_.diagnostics)) {
        revision_in_planning_ = revision_;
        planning_.setFuture(QtConcurrent::run(make_forecast, document_.model(), data(), device_));
    }
}

void Analyzer::find_all_fixes() {
    fixes_.clear();
    const Model& model = document_.model();
    int tried = 0;
    for (const Diagnostic& problem : lowering_.diagnostics) {
        const Node* node = model.graph.find(problem.block);
        if (is_loading_ || problem.block.empty() || lowering_.nodes.contains(problem.block) ||
            !fixes_in(problem.block).empty() || ++tried > most_blocks_to_fix) {
            continue;
        }
        if (node != nullptr && node->type == "input" && !model.data.contains("path")) {
            const SampleData sample = sample_data().front();
            fixes_.emplace_back(tr("Use %1").arg(sample.title).toStdString(), node->id, model)
                .model.data["path"] = sample.path;
        }
        for (Fix& fix :
             find_fixes(model, data() ? &data()->facts() : nullptr, lowering_, problem.block)) {
            place_unplaced(fixes_.emplace_back(std::move(fix)).model.graph);
        }
    }
}

void Analyzer::announce() {
    problems_.clear();
    // While the data loads, every lazy value would be one.
    if (!is_loading_) {
        if (!loaded_.error.empty()) {
            problems_.push_back({Severity::error, "", loaded_.error});
        }
        problems_.insert(problems_.end(), lowering_.diagnostics.begin(),
                         lowering_.diagnostics.end());
        problems_.insert(problems_.end(), findings_.problems.begin(), findings_.problems.end());
        if (forecast_ && !forecast_->refusal.empty()) {
            problems_.push_back({Severity::error, "", forecast_->refusal});
        }
    }
    Q_EMIT updated();
}

}  // namespace tidemark::ui
