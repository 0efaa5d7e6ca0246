#include "ui/document/analyzer.h"

#include <QtConcurrentRun>
#include <utility>

#include "engine/compiler/compile.h"

namespace tidemark::ui {
namespace {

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
        Q_EMIT updated();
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
        Q_EMIT updated();
    }
}

Diagnostics Analyzer::problems() const {
    if (is_loading_) {
        return {};  // every lazy value would be one
    }
    Diagnostics found = lowering_.diagnostics;
    found.insert(found.end(), findings_.warnings.begin(), findings_.warnings.end());
    if (!loaded_.error.empty()) {
        found.insert(found.begin(), {Severity::error, "", loaded_.error});
    }
    if (forecast_ && !forecast_->refusal.empty()) {
        found.push_back({Severity::error, "", forecast_->refusal});
    }
    return found;
}

Diagnostics Analyzer::problems_in(const std::string& path) const {
    Diagnostics found = problems();
    std::erase_if(found, [&](const Diagnostic& problem) {
        return problem.block != path && !problem.block.starts_with(path + ".");
    });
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
    plan();
    Q_EMIT updated();
}

void Analyzer::plan() {
    if (!revision_in_planning_ && !is_loading_ && !has_errors(lowering_.diagnostics)) {
        revision_in_planning_ = revision_;
        planning_.setFuture(QtConcurrent::run(make_forecast, document_.model(), data(), device_));
    }
}

}  // namespace tidemark::ui
