#pragma once

#include <QWidget>

#include "ui/memory/adviser.h"

class QComboBox;
class QHBoxLayout;
class QLabel;
class QPushButton;

namespace tidemark::ui {

/// The choices that change a plan but not the network, and below them what would fit a budget.
class PlanBar : public QWidget {
    Q_OBJECT

public:
    explicit PlanBar(Document& document);

    /// Takes away any offers.
    void show_verdict(const QString& text);
    void show_offers(const Offers& offers, const Forecast& forecast);

private:
    void follow_document();
    QPushButton& add_offer(const QString& text, const QString& description, const Model& changed);

    Document& document_;
    QComboBox* buffers_;
    QLabel* implementation_label_;
    QComboBox* implementation_;
    QLabel* verdict_;
    QHBoxLayout* offers_;
};

}  // namespace tidemark::ui
