#pragma once

#include <QWidget>
#include <memory>

#include "engine/runtime/reports.h"

namespace tidemark::ui {

class Document;
class RunController;

/// The selected block's output while it trains: its feature maps and a histogram. It is hidden
/// while there is none.
class OutputView : public QWidget {
    Q_OBJECT

public:
    OutputView(const Document& document, const RunController& runs);

    /// Null while it is hidden.
    const BlockView* view() const { return view_.get(); }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    void show_view(std::shared_ptr<const BlockView> view);
    void paint_maps(QPainter& painter, const QRect& room) const;
    void paint_histogram(QPainter& painter, const QRect& room) const;

    const Document& document_;
    std::shared_ptr<const BlockView> view_;
};

}  // namespace tidemark::ui
