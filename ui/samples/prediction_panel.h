#pragma once

#include <QWidget>

#include "ui/document/job.h"
#include "ui/samples/findings.h"

class QLabel;
class QPushButton;

namespace tidemark::ui {

class TileView;

/// What a run makes of a file or a folder, which can be saved.
class PredictionPanel : public QWidget {
    Q_OBJECT

public:
    PredictionPanel();

    /// Forgets the predictions so far.
    void set_model(TrainedModel trained);
    void predict_on(const QString& path);

signals:
    void noticed(const QString& text);

private:
    void clear(const QString& hint);
    void show_predictions(const Predictions& predictions);
    void ask_to_save();

    TrainedModel trained_;
    std::filesystem::path samples_;
    bool are_masks_ = false;
    QLabel* hint_;
    QPushButton* save_;
    TileView* tiles_;
    BarList* scores_;
    Job work_;
    /// It goes on whatever the panel turns to.
    Job saving_;
};

}  // namespace tidemark::ui
