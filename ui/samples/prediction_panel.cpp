#include "ui/samples/prediction_panel.h"

#include <QApplication>
#include <QFileDialog>
#include <QLabel>
#include <QPushButton>

#include "engine/support/text.h"
#include "ui/document/job_bar.h"
#include "ui/samples/tile_view.h"
#include "ui/theme/column.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

PredictionPanel::PredictionPanel()
    : hint_(make_label(Tone::muted)),
      save_(new QPushButton(tr("Save…"))),
      tiles_(new TileView(tr("Predictions"))),
      scores_(new BarList(tr("Scores"))) {
    hint_->setObjectName("hint");
    hint_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    save_->setObjectName("save_predictions");
    auto* file = new QPushButton(tr("File…"));
    auto* folder = new QPushButton(tr("Folder…"));
    auto* buttons = new QWidget;
    auto* row = new QHBoxLayout(buttons);
    row->setContentsMargins({});
    for (QPushButton* button : {file, folder, save_}) {
        row->addWidget(button);
    }
    QLayout* column =
        make_column(make_label(Tone::title, tr("Predictions")), {},
                    {buttons, make_job_bar(work_), make_job_bar(saving_), hint_, tiles_, scores_});
    column->setContentsMargins({});
    setLayout(column);

    connect(file, &QPushButton::clicked, this, [this] {
        predict_on(QFileDialog::getOpenFileName(this, tr("Choose a file to predict on")));
    });
    connect(folder, &QPushButton::clicked, this, [this] {
        predict_on(QFileDialog::getExistingDirectory(this, tr("Choose a folder to predict on")));
    });
    connect(save_, &QPushButton::clicked, this, &PredictionPanel::ask_to_save);
    connect(&saving_, &Job::failed, this, [this](const QString& reason) {
        hint_->setText(reason);
        Q_EMIT noticed(tr("The predictions are not saved: %1").arg(reason));
    });
    connect(&work_, &Job::failed, hint_, &QLabel::setText);
}

void PredictionPanel::set_model(TrainedModel trained) {
    trained_ = std::move(trained);
    clear(tr("Drop a file or a folder here: images, volumes, arrays, a table or text."));
}

void PredictionPanel::clear(const QString& hint) {
    work_.drop();
    hint_->setText(hint);
    save_->setEnabled(false);
    tiles_->set_tiles({});
    scores_->set_bars({});
    scores_->hide();
}

void PredictionPanel::predict_on(const QString& path) {
    if (path.isEmpty()) {
        return;
    }
    clear(trained_.run.empty() ? tr("There is no run to predict with yet.") : QString());
    if (!trained_.run.empty()) {
        samples_ = to_path(path);
        work_.start(tr("Predicting"),
                    std::bind_front(preview_predictions, trained_, samples_,
                                    Theme::of(QApplication::palette())),
                    [this](const Predictions& predictions) { show_predictions(predictions); });
    }
}

void PredictionPanel::show_predictions(const Predictions& predictions) {
    QString text = tr("%1: %2").arg(path_text(samples_.filename()),
                                    qt(counted(predictions.samples, "sample")));
    if (std::ssize(predictions.tiles) < predictions.samples) {
        text += tr(", of which these are the first %1").arg(predictions.tiles.size());
    }
    constexpr qsizetype max_letters = 400;
    const QString& notes = predictions.notes;
    hint_->setText(
        (text + ".\n" + notes.left(max_letters) + (notes.size() > max_letters ? "…" : ""))
            .trimmed());
    hint_->setToolTip(tooltip(notes));
    are_masks_ = predictions.are_masks;
    tiles_->set_tiles(predictions.tiles);
    scores_->set_bars(predictions.bars);
    scores_->setVisible(!predictions.bars.empty());
    save_->setEnabled(true);
}

void PredictionPanel::ask_to_save() {
    if (saving_.is_running()) {
        Q_EMIT noticed(tr("The earlier predictions are still being saved."));
        return;
    }
    QString out =
        are_masks_
            ? QFileDialog::getExistingDirectory(this, tr("Choose a folder for the masks"))
            : QFileDialog::getSaveFileName(this, tr("Save the predictions"), "predictions.csv",
                                           tr("Tables and arrays (*.csv *.npy *.npz)"));
    if (out.isEmpty()) {
        return;
    }
    // The dialog has asked before replacing the name as typed, but not one with an ending added.
    if (!are_masks_ && QFileInfo(out).suffix().isEmpty()) {
        out += ".csv";
        if (QFileInfo::exists(out)) {
            hint_->setText(
                tr("%1 is there already. Choose it by its whole name to replace it.").arg(out));
            return;
        }
    }
    const auto save = [trained = trained_, samples = samples_, out](const Monitor& monitor) {
        save_predictions(trained, samples, to_path(out), monitor);
        return out;
    };
    saving_.start(tr("Saving"), save, [this](const QString& saved) {
        Q_EMIT noticed(tr("The predictions are in %1").arg(saved));
    });
}

}  // namespace tidemark::ui
